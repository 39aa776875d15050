// The Lineage view: the upstream and downstream graph of one catalog entry, laid out by Dagre.

const MIN_SCALE = 0.8; // A wider graph scrolls instead of shrinking further, so that it stays legible.
const MAX_NODES = 150;

const entries = new Map(data.entries.map((entry) => [entry.id, { ...entry, readers: [] }]));
for (const entry of entries.values()) {
  for (const source of entry.sources ?? []) entries.get(source).readers.push(entry.id);
}

const formatShortName = (entry) => (entry.dataset ? `${entry.dataset}.${entry.name}` : entry.name);
// Returns the status of the entry, or of a feed or job that writes it, if that status is a problem or a warning.
const findProblemStatus = (entry) =>
  [entry.id, ...entry.written_by].map((name) => getOwnProperty(data.problemStatuses, name)).find(Boolean);
const listStartNodes = (entry) => (entry.sources ? [entry.id] : [...entry.feeds, ...entry.writes]);

// Returns the names of an object: its qualified name, with the domain as prefix, and without a prefix.
const listNames = (entry) =>
  entry.dataset ? [entry.id, `${entry.domain}.${formatShortName(entry)}`, formatShortName(entry), entry.name] : [entry.id];

// Returns the entries that have the name or the alias `name`, ignoring case. An exact id takes precedence.
function findEntries(name) {
  if (entries.has(name)) return [entries.get(name)];
  const isMatch = (candidate) => candidate.toLowerCase() === name.toLowerCase();
  return [...entries.values()].filter((entry) => [...listNames(entry), ...entry.aliases].some(isMatch));
}

// Returns the neighbors of `startId` in `direction` ("sources" or "readers"), skipping over hidden nodes.
function findVisibleNeighbors(startId, direction, isVisible) {
  const visited = new Set([startId]);
  const neighbors = [];
  for (const id of visited) {
    if (id !== startId && isVisible(id)) neighbors.push(id);
    else for (const nextId of entries.get(id)[direction] ?? []) visited.add(nextId);
  }
  return neighbors;
}

// Returns the nodes upstream and downstream of `focus`, at most MAX_NODES, and the edges between them.
function buildSubgraph(focus, showGenerated) {
  const isVisible = (id) => {
    const { role } = entries.get(id);
    return id === focus.id || role === "data" || role === focus.role || (showGenerated && role === "generated");
  };
  // Every pipeline uses the metadata tables, so for one of those only the direct neighbors are shown.
  const isExpandable = (id) => focus.role !== "metadata" || id === focus.id;
  const startIds = listStartNodes(focus).filter(isVisible);
  const reachableIds = new Set(startIds);
  for (const direction of ["sources", "readers"]) {
    const visited = new Set(startIds);
    for (const id of visited) {
      if (isExpandable(id)) for (const nextId of findVisibleNeighbors(id, direction, isVisible)) visited.add(nextId);
    }
    visited.forEach((id) => reachableIds.add(id));
  }
  const nodeIds = new Set([...reachableIds].slice(0, MAX_NODES));
  const edges = [...nodeIds].flatMap((id) =>
    findVisibleNeighbors(id, "sources", isVisible)
      .filter((source) => nodeIds.has(source) && (isExpandable(source) || isExpandable(id)))
      .map((source) => [source, id]),
  );
  return { nodeIds: [...nodeIds], edges, startIds, omittedCount: reachableIds.size - nodeIds.size };
}

function createNodeElement(entry, isFocus, showGenerated) {
  const problemStatus = findProblemStatus(entry);
  const origin = entry.kind === "feed" ? entry.properties.Loader : entry.domain;
  return createElement(
    "a",
    {
      class: `node ${entry.role}`,
      href: buildLink("lineage", { of: entry.id, expanded: showGenerated }),
      title: entry.description,
      "data-id": entry.id,
      "data-kind": entry.kind,
      "aria-current": isFocus ? "true" : undefined,
    },
    createElement("small", {}, createElement("b", {}, `${entry.dataset} ${entry.kind}`), ` · ${origin}`),
    createElement("span", {}, insertWordBreaks(entry.name)),
    problemStatus && createBadge(problemStatus),
  );
}

// `rankdir` is "LR" (left to right) or "TB" (top to bottom). The elements must be in the DOM, to have a size.
function computeLayout(elementsById, edges, rankdir) {
  const layout = new dagre.graphlib.Graph();
  layout.setGraph({ rankdir, nodesep: 18, ranksep: 48, edgesep: 12, marginx: 20, marginy: 24 });
  for (const [id, element] of elementsById) {
    layout.setNode(id, { width: element.offsetWidth, height: element.offsetHeight });
  }
  for (const [source, target] of edges) layout.setEdge(source, target, {});
  dagre.layout(layout);
  return layout;
}

// Returns an arrow between the midpoints of two nodes' sides, with a waypoint in each rank that it crosses.
function createEdgePath(layout, edge) {
  const isHorizontal = layout.graph().rankdir === "LR";
  const findSideMidpoint = ({ x, y, width, height }, sign) =>
    isHorizontal ? { x: x + (sign * width) / 2, y } : { x, y: y + (sign * height) / 2 };
  const source = layout.node(edge.v);
  const crossings = layout.edge(edge).points.slice(2, -2).filter((_, index) => index % 2 === 0);
  const waypoints = crossings.flatMap((point) => [-1, 1].map((sign) => findSideMidpoint({ ...source, ...point }, sign)));
  const points = [findSideMidpoint(source, 1), ...waypoints, findSideMidpoint(layout.node(edge.w), -1)];
  const curves = points.slice(1).map((to, index) => {
    const from = points[index];
    const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
    return `C${isHorizontal ? [x, from.y, x, to.y] : [from.x, y, to.x, y]} ${to.x},${to.y}`;
  });
  const arrowhead = isHorizontal ? "m-6,-4 l6,4 l-6,4" : "m-4,-6 l4,6 l4,-6";
  return createElement("path", { d: `M${points[0].x},${points[0].y} ${curves.join(" ")} ${arrowhead}` });
}

function renderGraph(focus, showGenerated) {
  const container = findById("graph");
  const { nodeIds, edges, startIds, omittedCount } = buildSubgraph(focus, showGenerated);
  if (!nodeIds.length) return container.replaceChildren(createEmptyState("This entry has no table lineage."));
  loadLibrary("layout");
  const elementsById = new Map(
    nodeIds.map((id) => [id, createNodeElement(entries.get(id), startIds.includes(id), showGenerated)]),
  );
  const canvas = createElement("div", { class: "canvas" }, [...elementsById.values()]);
  const viewport = createElement("div", { class: "viewport" }, canvas);
  container.replaceChildren(viewport);
  if (omittedCount) container.append(createEmptyState(`${formatCount(omittedCount, "more node")} omitted.`));

  const computeFitScale = (layout) => container.clientWidth / layout.graph().width;
  let layout = computeLayout(elementsById, edges, "LR");
  if (computeFitScale(layout) < MIN_SCALE) {
    const verticalLayout = computeLayout(elementsById, edges, "TB");
    if (computeFitScale(verticalLayout) > computeFitScale(layout)) layout = verticalLayout;
  }
  const { width, height } = layout.graph();
  const scale = Math.max(MIN_SCALE, Math.min(1, computeFitScale(layout)));
  for (const [id, element] of elementsById) {
    const node = layout.node(id);
    Object.assign(element.style, { left: `${node.x - node.width / 2}px`, top: `${node.y - node.height / 2}px` });
  }
  canvas.prepend(createElement("svg", { width, height }, layout.edges().map((edge) => createEdgePath(layout, edge))));
  canvas.style.transform = `scale(${scale})`;
  Object.assign(viewport.style, { width: `${Math.floor(width * scale)}px`, height: `${height * scale}px` });
  container.scrollLeft = layout.node(startIds[0]).x * scale - container.clientWidth / 2;
  const focusElement = elementsById.get(startIds[0]);
  if (focusElement.getBoundingClientRect().bottom > innerHeight) focusElement.scrollIntoView({ block: "center" });
}

// Returns the first pipeline with a problem, else the pipeline with the largest graph, else the first entry.
function chooseDefaultFocus() {
  const pipelines = [...entries.values()].filter((entry) => entry.kind === "pipeline");
  const nodeCounts = new Map(pipelines.map((pipeline) => [pipeline, buildSubgraph(pipeline).nodeIds.length]));
  return (
    pipelines.find(findProblemStatus) ??
    pipelines.sort((a, b) => nodeCounts.get(b) - nodeCounts.get(a))[0] ??
    entries.values().next().value
  );
}

// Returns the message for a `name` that matches no entry or several, with links to go on from.
function createNameError(name, matches) {
  const createLink = (href, label) => [createElement("br"), createElement("a", { href }, label)];
  const links = matches.length
    ? matches.map(({ id }) => createLink(buildLink("lineage", { of: id }), id))
    : createLink(buildLink("catalog", { q: name }), "Search the catalog");
  const message = matches.length ? `Several objects are named ${name}:` : `There is no pipeline, feed or object ${name}.`;
  return createElement("p", { class: "empty" }, message, links);
}

function renderLineageView({ of: name, expanded: showGenerated }) {
  const matches = name ? findEntries(name) : [chooseDefaultFocus()].filter(Boolean);
  const focus = matches.length === 1 ? matches[0] : undefined;
  findById("lineage-generated").checked = Boolean(showGenerated);
  findById("lineage-entry").hidden = !focus;
  const isSelectable = (entry) => entry === focus || (entry.role === "data" && entry.kind !== "procedure");
  populateSelector(findById("lineage-selector"), [...entries.values()].filter(isSelectable));
  findById("lineage-selector").value = focus?.id ?? "";
  if (!focus) {
    const message = name ? createNameError(name, matches) : createEmptyState("The project has no objects yet.");
    return findById("graph").replaceChildren(message);
  }
  findById("lineage-entry").replaceChildren(
    createEntryHeading(focus),
    createElement("p", {}, focus.description),
    createEntryDetails(focus, { isInLineageView: true }),
  );
  renderGraph(focus, showGenerated);
}

// Groups the options: pipelines, feeds and jobs by kind, and objects by domain.
function populateSelector(select, selectableEntries, ...leadingOptions) {
  const groups = new Map(["pipeline", "feed", "job"].map((kind) => [`${kind}s`, []]));
  for (const entry of selectableEntries) {
    const label = entry.dataset ? entry.domain : `${entry.kind}s`;
    if (!groups.has(label)) groups.set(label, []);
    groups.get(label).push(new Option(formatShortName(entry), entry.id));
  }
  const optionGroups = [...groups]
    .filter(([, options]) => options.length)
    .map(([label, options]) => createElement("optgroup", { label }, options));
  select.replaceChildren(...leadingOptions, ...optionGroups);
}
