// The sidebar of the diff page: the progress, and the list of files with their chunks.

const fileList = document.getElementById("file-list");
const filterInput = document.getElementById("filter");
const nextUnreadButton = document.getElementById("next-unread");
const orderButtons = document.querySelectorAll("[data-order]");

function createSectionLink(section, className, ...children) {
  const link = createElement("a", className, ...children);
  link.href = `#${section.element.id}`;
  return link;
}

function createChunkLink(section) {
  const size = section.isCollapsed ? "collapsed" : formatNumber(section.lineCount);
  section.link = createSectionLink(
    section,
    `chunk ${section.tier}`,
    createElement("span", "number", section.number),
    createElement("span", "name", createElement("bdi", "", section.name)),
    createElement("span", "size", size),
  );
  section.link.title = section.name;
  return section.link;
}

// The file name precedes the directory, so that a long path loses only the end of its directory.
function createFileItem(fileSections) {
  const [first] = fileSections;
  const nameIndex = first.path.lastIndexOf("/") + 1;
  const label = fileSections.find((section) => section.label)?.label;
  const link = createSectionLink(
    first,
    "file",
    createElement("b", "name", first.path.slice(nameIndex)),
    label ? createElement("span", `level ${label}`, label) : createElement("span", "size", first.exclusion ?? ""),
    createElement("small", "muted", first.path.slice(0, nameIndex)),
  );
  link.title = first.path;
  // A section that is a whole file has no row of its own.
  for (const section of fileSections) section.link = link;
  const chunkLinks = fileSections.filter((section) => section.name !== null).map(createChunkLink);
  return createElement("li", "", link, ...chunkLinks);
}

function drawSidebar() {
  fileList.replaceChildren();
  for (const [title, groupSections] of groupDisplayedSections()) {
    if (title) fileList.append(createElement("li", "group", title));
    // Collapsed chunks follow all others, so a file can have two runs of sections in one tier.
    const runs = [];
    for (const section of groupSections) {
      if (runs.at(-1)?.[0].fileKey === section.fileKey) runs.at(-1).push(section);
      else runs.push([section]);
    }
    for (const run of runs) fileList.append(createFileItem(run));
  }
  for (const button of orderButtons) button.ariaPressed = String(button.dataset.order === view.order);
  if (filterInput.value !== view.filter) filterInput.value = view.filter;
  drawReadState();
}

function formatReadCount(someSections, noun) {
  const readCount = someSections.filter((section) => section.isRead).length;
  return someSections.length ? `${formatNumber(readCount)} of ${formatCount(someSections.length, noun)}` : "";
}

function drawReadState() {
  for (const { element, checkbox, link, isRead } of sections) {
    checkbox.checked = isRead;
    element.classList.toggle("read", isRead);
    link?.classList.toggle("read", isRead);
  }
  const readSections = sections.filter((section) => section.isRead);
  const [readLineCount, lineCount] = [sumLines(readSections), sumLines(sections)];
  const { chunks = [], files = [] } = Object.groupBy(sections, ({ name }) => (name === null ? "files" : "chunks"));
  const counts = [formatReadCount(chunks, "chunk"), formatReadCount(files, lineCount ? "other file" : "file")];
  // A change without ranked lines, such as one to tests only, counts its files instead.
  const total = lineCount ? `${formatNumber(readLineCount)} of ${formatCount(lineCount, "line")}` : counts.pop();
  document.getElementById("read-lines").textContent = `${total} read`;
  document.getElementById("read-count").textContent = counts.filter(Boolean).join(", ");
  document.querySelector("progress").value = lineCount ? readLineCount / lineCount : readSections.length / sections.length;
  nextUnreadButton.disabled = view.sections.every((section) => section.isRead);
}

function markCurrentLink(link) {
  fileList.querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (!link) return;
  link.setAttribute("aria-current", "step");
  // Scroll only the list. In the narrow layout, `scrollIntoView` would also scroll the page up to the list.
  const listBounds = fileList.getBoundingClientRect();
  const linkBounds = link.getBoundingClientRect();
  const margin = 2 * linkBounds.height;
  fileList.scrollTop +=
    Math.min(0, linkBounds.top - margin - listBounds.top) || Math.max(0, linkBounds.bottom + margin - listBounds.bottom);
}
