// hotspots.py writes `data`. `data.layouts` has the tiles of each directory that can be zoomed into, by node index.
const data = JSON.parse(document.getElementById("data").textContent);
const nodes = data.nodes.map(([name, parentIndex, lineCount, risk, fileIndex]) => ({
  name,
  parentIndex,
  lineCount,
  risk,
  fileIndex,
}));
const treemap = document.getElementById("treemap");
const breadcrumbs = document.getElementById("breadcrumbs");
const detail = document.getElementById("detail");
const showMoreButton = document.getElementById("show-more");

// In the narrow layout of hotspots.css, the treemap follows the table.
const PAGE_SIZE = matchMedia("(max-width: 600px)").matches ? 20 : 100;
const MIN_LABEL_WIDTH_PX = 48;
const MIN_LABEL_HEIGHT_PX = 18;
const MIN_HEADING_TILE_HEIGHT_PX = 40;
const HINT = "Point at a file for its reasons. Click a directory to zoom in; Escape zooms out.";
const state = { directoryIndex: data.root, sortKey: "rank", isDescending: false, rowLimit: PAGE_SIZE };

// Return the node indexes from `ancestorIndex` (exclusive) down to `nodeIndex` (inclusive).
function listPathIndexes(nodeIndex, ancestorIndex = 0) {
  const indexes = [];
  for (let index = nodeIndex; index > 0 && index !== ancestorIndex; index = nodes[index].parentIndex) {
    indexes.unshift(index);
  }
  return indexes;
}

const getPath = (nodeIndex, ancestorIndex) =>
  listPathIndexes(nodeIndex, ancestorIndex)
    .map((index) => nodes[index].name)
    .join("/");

// Return the indexes of the directories that have a layout, from the root down to `nodeIndex`.
const listZoomLevels = (nodeIndex) => [0, ...listPathIndexes(nodeIndex)].filter((index) => index in data.layouts);

// Interpolate between three colors, for a risk of zero, half the maximum and the maximum.
function getRiskColor(risk) {
  // `color-mix` is invalid above 100%, which an unrounded quotient can exceed.
  const percent = Math.round((200 * risk) / (nodes[0].risk || 1));
  return percent < 100
    ? `color-mix(in oklab, var(--risk-medium) ${percent}%, var(--risk-low))`
    : `color-mix(in oklab, var(--risk-high) ${percent - 100}%, var(--risk-medium))`;
}

function showDetail(nodeIndex) {
  const { fileIndex, lineCount } = nodes[nodeIndex];
  if (fileIndex === null) {
    detail.replaceChildren(createElement("b", "", `${getPath(nodeIndex)}/`), ` ${formatNumber(lineCount)} lines`);
    return;
  }
  const { name, rank, risk, reasons, functions } = data.files[fileIndex];
  const functionsText = functions.length ? ` ${data.functionsTitle}: ${functions.join(", ")}.` : "";
  detail.replaceChildren(
    createElement("b", "", name),
    ` is number ${formatNumber(rank)}, risk ${formatNumber(risk, 1)}: ${reasons}.${functionsText}`,
  );
}

// The first argument is a `Tile` of treemap.py. `expandedIndexes` has the directories whose children are drawn.
function createTile([nodeIndex, x, y, width, height, mergedCount], expandedIndexes) {
  const [layoutWidth, layoutHeight] = data.size;
  const node = nodes[nodeIndex];
  const isFile = node.fileIndex !== null;
  // A click zooms in by one level toward the tile. This is undefined for a file of the current directory.
  const zoomTarget = listZoomLevels(nodeIndex)[listZoomLevels(state.directoryIndex).length];
  const isTopLevel = !mergedCount && (zoomTarget === undefined || zoomTarget === nodeIndex);
  const isExpanded = !isFile && !mergedCount && expandedIndexes.has(nodeIndex);

  let label = node.name;
  if (mergedCount) label = `${formatNumber(mergedCount)} more`;
  else if (!isFile) label = `${isTopLevel ? getPath(nodeIndex, state.directoryIndex) : node.name}/`;

  const tile = createElement(isTopLevel ? "button" : "div", "tile");
  if (mergedCount) tile.classList.add("merged");
  else if (isExpanded) tile.classList.add("directory");
  else tile.style.setProperty("--fill", getRiskColor(node.risk));

  const labelFits = (width * treemap.clientWidth) / layoutWidth > MIN_LABEL_WIDTH_PX && height > MIN_LABEL_HEIGHT_PX;
  const hasHeading = isTopLevel && height > MIN_HEADING_TILE_HEIGHT_PX;
  if (labelFits && (!isExpanded || hasHeading)) tile.append(createElement("span", "", label));
  tile.ariaLabel = isTopLevel ? label : null;
  tile.dataset.path = mergedCount ? "" : getPath(nodeIndex);
  Object.assign(tile.style, {
    left: `${(100 * x) / layoutWidth}%`,
    top: `${(100 * y) / layoutHeight}%`,
    width: `${(100 * width) / layoutWidth}%`,
    height: `${(100 * height) / layoutHeight}%`,
  });
  tile.onmouseenter = tile.onfocus = () => showDetail(nodeIndex);
  tile.onclick = () => (zoomTarget === undefined ? showDetail(nodeIndex) : zoomToDirectory(zoomTarget));
  return tile;
}

function drawTreemap() {
  const tiles = data.layouts[state.directoryIndex];
  const expandedIndexes = new Set(
    tiles.flatMap(([nodeIndex, , , , , mergedCount]) =>
      mergedCount ? nodeIndex : listPathIndexes(nodeIndex).slice(0, -1),
    ),
  );
  treemap.replaceChildren(...tiles.map((tile) => createTile(tile, expandedIndexes)));
}

function drawBreadcrumbs() {
  const buttons = listZoomLevels(state.directoryIndex).map((nodeIndex, depth, levels) => {
    const button = createElement("button", "", getPath(nodeIndex, levels[depth - 1]) || "all");
    button.onclick = () => zoomToDirectory(nodeIndex);
    return button;
  });
  breadcrumbs.replaceChildren(...buttons);
}

function createTableRow(row) {
  const badge = ["high", "medium"].includes(row.level) ? createElement("span", `level ${row.level}`, row.level) : "";
  const numbers = [
    formatNumber(row.risk, row.risk < 1 ? 3 : 1),
    formatNumber(row.priority, 1),
    formatNumber(row.lines),
    ...row.counts.map((count) => formatNumber(count)),
  ];
  const functionsCell = createElement("td", "text", ...row.functions.map((text) => createElement("div", "", text)));
  functionsCell.dataset.title = data.functionsTitle;
  return createElement(
    "tr",
    "",
    createElement("td", "", formatNumber(row.rank)),
    createElement("td", "text", createElement("code", "", row.name), badge, createElement("div", "muted", row.reasons)),
    ...numbers.map((text) => createElement("td", "", text)),
    functionsCell,
  );
}

function drawTable() {
  const prefix = state.directoryIndex === data.root ? "" : `${getPath(state.directoryIndex)}/`;
  const rows = (data.rows ?? data.files).filter((row) => `${row.path}/`.startsWith(prefix));
  // `sortKey` is either a property of the row or an index in its `counts`.
  const getSortValue = (row) => row[state.sortKey] ?? row.counts[state.sortKey];
  const direction = state.isDescending ? -1 : 1;
  rows.sort((a, b) => ((getSortValue(a) > getSortValue(b)) - (getSortValue(a) < getSortValue(b))) * direction);
  document.querySelector("tbody").replaceChildren(...rows.slice(0, state.rowLimit).map(createTableRow));
  showMoreButton.hidden = rows.length <= state.rowLimit;
  showMoreButton.textContent = `Show more (${formatNumber(rows.length - state.rowLimit)} left)`;
}

function drawPage() {
  // The URL fragment stores the directory's index, so that the browser's Back button zooms out.
  const requestedIndex = location.hash.slice(1);
  state.directoryIndex = Object.hasOwn(data.layouts, requestedIndex) ? Number(requestedIndex) : data.root;
  state.rowLimit = PAGE_SIZE;
  detail.textContent = HINT;
  drawBreadcrumbs();
  drawTreemap();
  drawTable();
}

function zoomToDirectory(nodeIndex) {
  location.hash = nodeIndex;
}

for (const heading of document.querySelectorAll("th[data-key]")) {
  heading.onclick = () => {
    const { key } = heading.dataset;
    state.isDescending = key === state.sortKey ? !state.isDescending : !["rank", "name"].includes(key);
    state.sortKey = key;
    document.querySelector("th[aria-sort]").removeAttribute("aria-sort");
    heading.ariaSort = state.isDescending ? "descending" : "ascending";
    drawTable();
  };
}
showMoreButton.onclick = () => {
  state.rowLimit += 5 * PAGE_SIZE;
  drawTable();
};

if (data.files.length) {
  document.getElementById("max-risk").textContent = formatNumber(nodes[0].risk);
  addEventListener("hashchange", drawPage);
  addEventListener("resize", drawTreemap);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && state.directoryIndex !== data.root) {
      zoomToDirectory(listZoomLevels(state.directoryIndex).at(-2));
    }
  });
  drawPage();
}
