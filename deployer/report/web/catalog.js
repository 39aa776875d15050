// The Catalog view: a searchable list of entries, and the details of each.

const MAX_HIGHLIGHTED_COLUMNS = 6;

const searchIndex = new Map(
  [...entries.values()].map((entry) => {
    const { kind, domain, description, properties, columns, aliases } = entry;
    const texts = [listNames(entry), aliases, kind, domain, description, Object.values(properties), columns];
    return [entry, texts.flat(2).join("\n").toLowerCase()];
  }),
);

// Returns whether `term` is the qualified name of a column of `entry`, such as dm.fact_oee_main.site, or its prefix.
function matchesQualifiedColumn(entry, term) {
  const [, table, column] = term.match(/^(.+)\.([^.]*)$/) ?? [];
  const isTableMatch = table && listNames(entry).some((name) => name.toLowerCase() === table);
  return isTableMatch && entry.columns.some(([name]) => name.toLowerCase().startsWith(column));
}

const matchesTerm = (entry, term) => searchIndex.get(entry).includes(term) || matchesQualifiedColumn(entry, term);
// A qualified term is compared by its last part.
const containsAnyTerm = (column, terms) => terms.some((term) => column.toLowerCase().includes(term.split(".").at(-1)));

function createEntryHeading(entry) {
  const problemStatus = findProblemStatus(entry);
  return createElement(
    "h3",
    {},
    createElement("span", { class: "chip", "data-kind": entry.kind }, entry.kind),
    createElement("span", {}, insertWordBreaks(formatShortName(entry))),
    createElement("small", { class: "muted" }, entry.domain),
    problemStatus && createBadge(problemStatus),
  );
}

// Returns the properties, columns and query of `entry`. Columns that contain one of `terms` are highlighted.
function createEntryDetails(entry, { terms = [], isInLineageView = false }) {
  const { Query: query, ...textProperties } = entry.properties;
  const createViewLink = (view, id, label) => createElement("a", { href: buildLink(view, { of: id }) }, label);
  const createEntryLinks = (ids) =>
    ids.map((id) => createViewLink("lineage", id, insertWordBreaks(formatShortName(entries.get(id)))));
  const isDataEntry = (id) => entries.get(id).role === "data";
  const properties = {
    ...textProperties,
    "Legacy jobs": entry.aliases.join(", "),
    "Written by": createEntryLinks(entry.written_by),
    Sources: createEntryLinks(findVisibleNeighbors(entry.id, "sources", isDataEntry)),
    Readers: createEntryLinks(findVisibleNeighbors(entry.id, "readers", isDataEntry)),
    Feeds: createEntryLinks(entry.feeds),
    Writes: createEntryLinks([...new Set(entry.writes)].filter(isDataEntry)),
    Links: [
      !isInLineageView && listStartNodes(entry).length && createViewLink("lineage", entry.id, "Show lineage"),
      getOwnProperty(data.jobNames, entry.id) && createViewLink("runs", entry.id, "Show runs"),
    ].filter(Boolean),
  };
  const highlightMatch = (name) => (containsAnyTerm(name, terms) ? createElement("mark", {}, name) : name);
  const columns = entry.columns.map(([name, type, description]) => [highlightMatch(name), type, description]);
  return createElement(
    "div",
    { class: "details" },
    createElement(
      "dl",
      { class: "properties" },
      Object.entries(properties)
        .filter(([, value]) => value.length)
        .map(([label, value]) => [createElement("dt", {}, label), createElement("dd", {}, value)]),
    ),
    columns.length && createTable({ Column: "mono", Type: "mono muted", Description: "" }, columns),
    query && createElement("pre", {}, query),
  );
}

// The details are built when the row is first expanded.
function createEntryRow(entry, terms) {
  const matchingColumns = entry.columns.map(([name]) => name).filter((name) => containsAnyTerm(name, terms));
  const highlights = matchingColumns.slice(0, MAX_HIGHLIGHTED_COLUMNS).map((name) => createElement("mark", {}, name));
  const summary = createElement(
    "summary",
    {},
    createEntryHeading(entry),
    createElement("p", { class: "muted" }, entry.description, highlights),
  );
  const row = createElement("details", { class: "entry", "data-id": entry.id }, summary);
  row.addEventListener("toggle", () => row.append(createEntryDetails(entry, { terms })), { once: true });
  return row;
}

// Generated and metadata entries are listed only if `includeAll` is set, or if no other entry matches.
function renderCatalogView({ q: query = "", all: includeAll }) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = [...entries.values()].filter((entry) => terms.every((term) => matchesTerm(entry, term)));
  const dataMatches = matches.filter((entry) => entry.role === "data");
  const results = includeAll || !dataMatches.length ? matches : dataMatches;
  const countNameMatches = (entry) => terms.filter((term) => formatShortName(entry).toLowerCase().includes(term)).length;
  results.sort((a, b) => countNameMatches(b) - countNameMatches(a));

  if (findById("search").value !== query) findById("search").value = query;
  findById("catalog-all").checked = Boolean(includeAll);
  const hiddenCount = matches.length - results.length;
  const hiddenNote = hiddenCount ? `, and ${formatNumber(hiddenCount)} hidden` : "";
  findById("result-count").textContent = formatCount(results.length, "result") + hiddenNote;
  findById("entries").hidden = !results.length;
  findById("entries").replaceChildren(...results.map((entry) => createEntryRow(entry, terms)));
}
