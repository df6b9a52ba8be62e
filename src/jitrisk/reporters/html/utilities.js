"use strict";
// The utilities that precede the scripts of each page.

// `append` inserts strings as text nodes, so untrusted names are never parsed as HTML.
function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const formatNumber = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

// Binary search: `predicate` must be false for a prefix of `items`, and true for the rest. Return that prefix's length.
function findFirstIndex(items, predicate) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
