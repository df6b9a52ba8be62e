// The selection, the keys and the browser history of the diff page.

const BUILD_DELAY_MS = 100;
const SAVE_POSITION_DELAY_MS = 150;
const SCROLL_MARGIN_PX = 10;
const MIN_VISIBLE_HEIGHT_PX = 24;
// While scrolling, a section stays selected if it starts in the upper part of the viewport, or still fills the top.
const MAX_SELECTED_TOP_SHARE = 0.6;
const MIN_SELECTED_BOTTOM_SHARE = 0.25;

let selectionScrollY = 0;
let savePositionTimer = 0;

function isOnScreen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height / 2, MIN_VISIBLE_HEIGHT_PX);
}

const hasReachedUpperViewport = ({ element }) =>
  element.getBoundingClientRect().top < MAX_SELECTED_TOP_SHARE * innerHeight;

function isAtOrBelowTop({ element }) {
  const { top, bottom } = element.getBoundingClientRect();
  return top >= 0 || bottom > MIN_SELECTED_BOTTOM_SHARE * innerHeight;
}

function selectSection(section) {
  selectionScrollY = scrollY;
  if (section === view.current) return;
  view.current?.element.classList.remove("current");
  view.current = section;
  markCurrentLink(section?.link);
  if (!section) return;
  buildSection(section);
  section.element.classList.add("current");
}

// Make the selection follow any scrolling, whatever caused it.
function updateSelection() {
  const { current, sections: displayed } = view;
  if (!current || (scrollY === selectionScrollY && isOnScreen(current.element))) return;
  const focused = document.activeElement;
  const hasKeyboardFocus = current.element.querySelector(":focus-visible") && isOnScreen(focused);
  if (hasKeyboardFocus || (hasReachedUpperViewport(current) && isAtOrBelowTop(current))) selectSection(current);
  else selectSection(displayed[findFirstIndex(displayed, isAtOrBelowTop)] ?? displayed.at(-1));
  // Space acts on the focused control, so it must not stay on one that has been left behind.
  const focusedSection = getEnclosingSection(focused);
  if (focusedSection && (focusedSection !== view.current || !isOnScreen(focused))) {
    view.current.element.focus({ preventScroll: true });
  }
}

// Select `section`, and scroll its top to `offset` pixels below the top of the viewport.
function jumpToSection(section, offset = SCROLL_MARGIN_PX) {
  // The sections on screen need their real height now. Otherwise `section` shifts when they are laid out.
  for (let index = view.sections.indexOf(section); index >= 0; index--) {
    const { element } = view.sections[index];
    buildSection(view.sections[index]);
    element.classList.add("laid-out");
    const { top, height } = section.element.getBoundingClientRect();
    // A section can be shorter than when `offset` was saved, since expanded context is not restored.
    const minOffset = Math.min(0, MIN_SELECTED_BOTTOM_SHARE * innerHeight - height);
    scrollTo(0, scrollY + top - Math.max(offset, minOffset));
    if (element.getBoundingClientRect().top <= SCROLL_MARGIN_PX) break;
  }
  selectSection(section);
  section.element.focus({ preventScroll: true });
  savePosition();
}

function jumpToIndex(index) {
  jumpToSection(view.sections[Math.max(0, Math.min(index, view.sections.length - 1))]);
}

// Return the index of the next section. Below a long header, that is the first one, although it is selected.
function getNextIndex() {
  const index = view.sections.indexOf(view.current);
  return index === 0 && !view.current.isRead && !hasReachedUpperViewport(view.current) ? 0 : index + 1;
}

const jumpToNext = () => jumpToIndex(getNextIndex());
const jumpToPrevious = () => jumpToIndex(view.sections.indexOf(view.current) - 1);

function setView(order, filter) {
  const previous = view.current;
  selectSection(null);
  arrangeSections(order, filter);
  drawSidebar();
  selectSection(view.sections.includes(previous) ? previous : (view.sections[0] ?? null));
}

// The browser would restore a pixel offset, which is wrong while sections have estimated heights.
function savePosition() {
  const { order, filter, current } = view;
  const position = current && {
    sectionIndex: current.index,
    offset: current.element.getBoundingClientRect().top,
    isOpen: current.details.open,
  };
  try {
    history.replaceState({ pageId: data.pageId, order, filter, position }, "");
  } catch {
    // Browsers limit the rate of this call. The one that follows the last scroll event succeeds.
  }
}

// Restore the current history entry, or else go to the section in the URL's fragment.
function restorePosition() {
  clearTimeout(savePositionTimer);
  if (history.state?.pageId === data.pageId) {
    const { order, filter, position } = history.state;
    if (order !== view.order || filter !== view.filter) setView(order, filter);
    if (!position) return;
    const section = sections[position.sectionIndex];
    section.details.open = position.isOpen;
    jumpToSection(section, position.offset);
  } else if (getSectionById(location.hash.slice(1))) {
    revealSection(getSectionById(location.hash.slice(1)));
  }
}

function revealSection(section) {
  if (section.element.hidden) setView(view.order, "");
  jumpToSection(section);
}

// Go to `section` in a new history entry, so that Back returns to the current position.
function navigateToSection(section) {
  savePosition();
  history.pushState(null, "", `#${section.element.id}`);
  revealSection(section);
}

// `side` and `line` come from the links of reasons and notices, which also expand their target.
function followLink(section, { side, line }) {
  navigateToSection(section);
  if (!side) return;
  section.details.open = true;
  document.querySelector(".linked")?.classList.remove("linked");
  const row = section.element.querySelector(`.code > [data-${side}="${line}"]`);
  if (line && row) {
    row.classList.add("linked");
    scrollTo(0, scrollY + Math.max(0, row.getBoundingClientRect().top - innerHeight / 2));
  }
  savePosition();
}

function jumpToNextUnread() {
  const start = getNextIndex();
  const candidates = [...view.sections.slice(start), ...view.sections.slice(0, start)];
  const section = candidates.find((candidate) => !candidate.isRead);
  if (section) navigateToSection(section);
}

function setReadState(section, isRead) {
  section.isRead = isRead;
  saveReadState(sectionsByFile.get(section.fileKey));
  drawReadState();
}

function reloadReadState() {
  sectionsByFile.forEach((fileSections) => loadReadState(fileSections));
  drawReadState();
}

// Collapsing a section that starts above the viewport would move it off screen.
function scrollToSectionStart(section) {
  if (section.element.getBoundingClientRect().top < 0) jumpToSection(section);
}

// Each of these receives the selected section, which is on screen.
const sectionKeyBindings = {
  j: jumpToNext,
  k: jumpToPrevious,
  n: jumpToNext,
  p: jumpToPrevious,
  o: (section) => {
    scrollToSectionStart(section);
    section.details.toggleAttribute("open");
  },
  e: (section) => {
    section.details.open = true;
    section.element.querySelectorAll("button.expander").forEach(expandContext);
    jumpToSection(section);
  },
  x: (section) => {
    setReadState(section, !section.isRead);
    if (section.isRead) jumpToNext();
  },
};

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === filterInput) {
    if (event.key === "Escape") setView(view.order, "");
    if (["Enter", "Escape"].includes(event.key) && view.current) jumpToSection(view.current);
    return;
  }
  updateSelection();
  if (event.key === "/") {
    event.preventDefault();
    filterInput.focus();
    filterInput.select();
  } else if (event.key === "u") {
    jumpToNextUnread();
  } else if (Object.hasOwn(sectionKeyBindings, event.key) && view.current) {
    // If the header fills the viewport, the key only brings the section on screen.
    if (isOnScreen(view.current.element)) sectionKeyBindings[event.key](view.current);
    else jumpToSection(view.current);
  }
}

function handleClick(event) {
  const section = getEnclosingSection(event.target);
  const link = event.target.closest("a");
  const expander = event.target.closest("button.expander");
  if (section) selectSection(section);
  if (expander) {
    expandContext(expander);
  } else if (link) {
    savePosition();
    const target = link.getAttribute("href").startsWith("#") && getSectionById(link.hash.slice(1));
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    followLink(target, link.dataset);
  } else if (section && event.target.closest("summary")) {
    scrollToSectionStart(section);
  }
}

function addEventListeners() {
  addEventListener("keydown", handleKey);
  addEventListener("click", handleClick);
  addEventListener("focusin", ({ target }) => selectSection(getEnclosingSection(target) ?? view.current));
  addEventListener("scroll", () => {
    updateSelection();
    clearTimeout(savePositionTimer);
    savePositionTimer = setTimeout(savePosition, SAVE_POSITION_DELAY_MS);
  });
  addEventListener("beforeunload", savePosition);
  addEventListener("popstate", restorePosition);
  // Another tab may have changed the read state.
  addEventListener("storage", reloadReadState);
  addEventListener("pageshow", ({ persisted }) => persisted && reloadReadState());
  for (const section of sections) {
    section.checkbox.addEventListener("change", () => setReadState(section, section.checkbox.checked));
  }
  nextUnreadButton.addEventListener("click", jumpToNextUnread);
  filterInput.addEventListener("input", () => {
    selectSection(null);
    setView(view.order, filterInput.value);
    scrollTo(0, 0);
    savePosition();
  });
  for (const button of orderButtons) {
    button.addEventListener("click", () => {
      const isAtTop = isOnScreen(document.querySelector("h1"));
      if (isAtTop) selectSection(null);
      setView(button.dataset.order, view.filter);
      if (isAtTop || !view.current) savePosition();
      else jumpToSection(view.current);
    });
  }
}

if (sections.length) {
  history.scrollRestoration = "manual";
  document.querySelector("nav").hidden = false;
  sectionsByFile.forEach((fileSections) => loadReadState(fileSections));
  setView(data.order, "");
  addEventListeners();
  restorePosition();
  requestAnimationFrame(() => setTimeout(buildRemainingSections, BUILD_DELAY_MS, 0));
}
