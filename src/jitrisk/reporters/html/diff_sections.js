// The sections of the diff page: their order, the filter, and the code that is built on demand.

const BUILD_BATCH_MS = 30;

// diff.py writes `data`. `sections` is in review order.
const data = JSON.parse(document.getElementById("data").textContent);
const sections = data.sections.map((fields, index) => {
  const element = document.getElementById(`p${index + 1}`);
  const [details, checkbox] = element.children;
  return { ...fields, index, element, details, checkbox, isRead: false };
});
const sectionsByOrder = { review: sections, path: data.pathOrder.map((index) => sections[index]) };
const sectionsByFile = Map.groupBy(sectionsByOrder.path, (section) => section.fileKey);
// `sections` has those that match `filter`, as they are displayed. `current` is the one that the keys act on.
const view = { order: data.order, filter: "", sections: [], current: null };

const getSectionById = (id) => (/^p\d+$/.test(id) && sections[id.slice(1) - 1]) || null;
const getEnclosingSection = (node) => getSectionById(node?.closest?.("section")?.id);
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const sumLines = (someSections) => someSections.reduce((sum, section) => sum + section.lineCount, 0);
// Return the displayed sections by tier, or in one group without a title for path order.
const groupDisplayedSections = () =>
  Map.groupBy(view.sections, (section) => (view.order === "review" ? section.groupTitle : ""));

function createGroupHeading(title, groupSections) {
  const chunkCount = groupSections.filter((section) => section.name !== null).length;
  const size = chunkCount
    ? `${formatCount(chunkCount, "chunk")}, ${formatCount(sumLines(groupSections), "line")}`
    : `${formatCount(groupSections.length, "file")}, not counted in the lines`;
  return createElement("h2", "", `${title} `, createElement("span", "muted", size));
}

// Display the sections whose path or function contains every word of `filter`, in `order`.
function arrangeSections(order, filter) {
  const container = document.getElementById("sections");
  sectionsByOrder[order].forEach((section, index) => {
    section.number = index + 1;
    if (order === view.order) return;
    section.element.querySelector(".number").textContent = section.number;
    container.append(section.element);
  });
  const words = filter.toLowerCase().split(/\s+/);
  for (const { element, path, name } of sections) {
    const searchText = `${path} ${name ?? ""}`.toLowerCase();
    element.hidden = !words.every((word) => searchText.includes(word));
  }
  Object.assign(view, { order, filter, sections: sectionsByOrder[order].filter(({ element }) => !element.hidden) });

  for (const heading of container.querySelectorAll(":scope > h2")) heading.remove();
  for (const [title, groupSections] of groupDisplayedSections()) {
    if (title) groupSections[0].element.before(createGroupHeading(title, groupSections));
  }
  if (!view.sections.length) container.append(createElement("h2", "muted", "No path or function matches the filter."));
}

// Parse a deferred section's code, which the page contains as text in a `noscript` element.
function buildSection(section) {
  const placeholder = section.element.querySelector("noscript");
  if (placeholder) placeholder.parentElement.innerHTML = placeholder.textContent;
}

// Build the sections from `index` onward, yielding to the event loop between batches.
function buildRemainingSections(index) {
  const deadline = performance.now() + BUILD_BATCH_MS;
  while (index < sections.length && performance.now() < deadline) buildSection(sectionsByOrder[data.order][index++]);
  if (index < sections.length) setTimeout(buildRemainingSections, 0, index);
}

// Replace `button` by the lines that it names. diff_code.py has rendered and escaped them.
function expandContext(button) {
  const section = getEnclosingSection(button);
  const template = document.createElement("template");
  template.innerHTML = document.getElementById(`context-${section.fileKey}`).textContent;
  const [start, stop] = [Number(button.dataset.start), Number(button.dataset.stop)];
  const rows = [...template.content.children].filter(({ dataset }) => dataset.new >= start && dataset.new < stop);
  for (const row of rows.sort((first, second) => first.dataset.new - second.dataset.new)) button.before(row);
  if (button === document.activeElement) section.element.focus({ preventScroll: true });
  button.remove();
}
