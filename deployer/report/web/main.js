// Routing and start-up. The URL fragment holds all view state, so Back works and every view has a link.

const OUTDATED_AFTER_HOURS = 26;
const AGE_REFRESH_MILLISECONDS = 30_000;
// The overview is static HTML.
const viewRenderers = {
  overview: null,
  runs: renderRunsView,
  rejects: renderRejectsView,
  lineage: renderLineageView,
  catalog: renderCatalogView,
};

function parseRoute() {
  const [name, query] = location.hash.slice(1).split("?");
  const view = Object.hasOwn(viewRenderers, name) ? name : "overview";
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

function renderRoute() {
  const { view, parameters } = parseRoute();
  for (const name of Object.keys(viewRenderers)) {
    findById(`view-${name}`).hidden = name !== view;
    document.querySelector(`nav [href="#${name}"]`).setAttribute("aria-current", name === view);
  }
  viewRenderers[view]?.(parameters);
}

// Expands the rejects of the feeds of `name`, which is a feed or a logged job name, and scrolls to them.
function renderRejectsView({ of: name }) {
  const isSelected = (feed) => feed === name || getOwnProperty(data.jobNames, feed)?.includes(name);
  const sections = [...document.querySelectorAll("[data-feed]")].filter(({ dataset }) => isSelected(dataset.feed));
  showNotice("rejects-notice", name && !sections.length && `${name} has no uncorrected rejected rows.`);
  for (const section of sections) section.open = true;
  sections[0]?.scrollIntoView();
}

// Formats as `format_age` in deployer/operations/status.py.
function updateAges() {
  for (const element of document.querySelectorAll("[data-age]")) {
    const hours = Math.max(0, Date.now() - Date.parse(element.dateTime)) / 3_600_000;
    const [value, unit] = hours < 1 ? [hours * 60, "min"] : hours < 48 ? [hours, "h"] : [hours / 24, "d"];
    element.textContent = `${Math.round(value)} ${unit} ago`;
  }
  warnIfOutdated();
}

// Stores the value of the input element `id` in the URL parameter `parameter` whenever it changes.
function bindInput(id, parameter) {
  findById(id).addEventListener("input", ({ target }) => {
    const { view, parameters } = parseRoute();
    const value = target.type === "checkbox" ? target.checked && 1 : target.value;
    history.replaceState(null, "", buildLink(view, { ...parameters, [parameter]: value }));
    renderRoute();
  });
}

function warnIfOutdated() {
  const ageInHours = Math.floor((Date.now() - Date.parse(data.generatedAt)) / 3_600_000);
  if (ageInHours < OUTDATED_AFTER_HOURS) return;
  const age = ageInHours < 48 ? formatCount(ageInHours, "hour") : formatCount(Math.floor(ageInHours / 24), "day");
  showNotice("outdated", `This page is ${age} old. For the current status, run: deploy status${data.envOption}`);
}

bindInput("runs-selector", "of");
bindInput("runs-problems", "wrong");
bindInput("lineage-selector", "of");
bindInput("lineage-generated", "expanded");
bindInput("search", "q");
bindInput("catalog-all", "all");
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  renderRoute();
});
addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copyCommand(target);
  if (target.dataset.scale) renderOverviewTimelines(target.dataset.scale);
});

const loggedEntries = [...entries.values()].filter((entry) => getOwnProperty(data.jobNames, entry.id));
populateSelector(findById("runs-selector"), loggedEntries, new Option("All pipelines", ""));
updateAges();
setInterval(updateAges, AGE_REFRESH_MILLISECONDS);
renderOverviewTimelines("hour");
renderRoute();
observeCharts();
