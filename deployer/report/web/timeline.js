// The run timelines, and the table of logged steps in the Runs view.

const MAX_LISTED_STEPS = 150;
const LOGS_MAX_LIMIT = 1_000_000; // The highest --limit of `deploy logs`.
const AXIS_TICK_COUNT = 4;

const createTimeFormatter = (locale, options) => {
  const formatter = new Intl.DateTimeFormat(locale, { timeZone: data.timeZone, hourCycle: "h23", ...options });
  return (time) => formatter.format(new Date(time));
};
// The Swedish locale formats dates as ISO 8601.
const formatLocalTime = createTimeFormatter("sv", { dateStyle: "short", timeStyle: "medium" });
const cellFormatters = {
  hour: createTimeFormatter("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit" }),
  day: createTimeFormatter("en-GB", { day: "numeric", month: "short" }),
};

// Returns the logged job names of a pipeline, feed or job, or all job names if `name` is unknown.
const listJobNames = (name) => getOwnProperty(data.jobNames, name) ?? Object.keys(data.cells.day);
const hasProblem = (step) => step.status !== "OK" || step.rejected > 0;

function sumCellMetrics(jobNames, scale, cellIndex) {
  const totals = { runs: 0, loaded: 0, rejected: 0, violations: 0, held: 0, errors: 0 };
  for (const jobName of jobNames) {
    const metrics = getOwnProperty(data.cells[scale], jobName)?.[cellIndex] ?? {};
    for (const [metric, value] of Object.entries(metrics)) totals[metric] += value;
  }
  return totals;
}

function formatMetrics({ runs, loaded, rejected, violations, held, errors }) {
  if (!runs) return "no new data";
  const parts = [
    formatCount(runs, "run"),
    `${formatCount(loaded, "row")} written`,
    rejected && `${formatNumber(rejected)} rejected`,
    violations && formatCount(violations, "assertion violation"),
    held && `${formatNumber(held)} held`,
    errors && formatCount(errors, "error"),
  ];
  return parts.filter(Boolean).join(", ");
}

// A cell links to its period. The cell at `selectedIndex` links back to all periods.
function createTimelineCells(name, scale, selectedIndex) {
  const jobNames = listJobNames(name);
  return data.scales[scale].slice(0, -1).map((start, index) => {
    const totals = sumCellMetrics(jobNames, scale, index);
    const title = `${cellFormatters[scale](start)}: ${formatMetrics(totals)}`;
    if (!totals.runs) return createElement("i", { class: "cell idle", title });
    const hasWarning = totals.rejected || totals.violations;
    const state = totals.errors ? "error" : totals.held ? "held" : hasWarning ? "rejected" : "ok";
    return createElement("a", {
      class: `cell ${state}`,
      title,
      href: buildLink("runs", { of: name, scale, at: index === selectedIndex ? undefined : index }),
      "aria-current": index === selectedIndex ? "time" : undefined,
      tabindex: state === "ok" ? -1 : undefined,
    });
  });
}

function createAxisTicks(scale) {
  const edges = data.scales[scale];
  const cellCount = edges.length - 1;
  const ticks = [];
  // A label in the last 15% of the axis would overflow it.
  for (let index = 0; index < cellCount * 0.85; index += Math.ceil(cellCount / AXIS_TICK_COUNT)) {
    const style = `left: ${(100 * index) / cellCount}%`;
    ticks.push(createElement("span", { style }, cellFormatters[scale](edges[index])));
  }
  return ticks;
}

function renderOverviewTimelines(scale) {
  for (const timeline of document.querySelectorAll("[data-timeline]")) {
    timeline.replaceChildren(...createTimelineCells(timeline.dataset.timeline, scale));
  }
  document.querySelector("[data-axis]")?.replaceChildren(...createAxisTicks(scale));
  for (const button of document.querySelectorAll("[data-scale]")) {
    button.setAttribute("aria-pressed", button.dataset.scale === scale);
  }
}

function renderRunsView({ of: requestedName, scale, at: requestedIndex, wrong: onlyProblems }) {
  const name = findEntries(requestedName ?? "").find((entry) => getOwnProperty(data.jobNames, entry.id))?.id ?? "";
  showNotice("runs-notice", requestedName && !name && `There is no pipeline, feed or job ${requestedName}. These are all runs.`);
  const isValidCell = requestedIndex >= 0 && getOwnProperty(data.scales, scale)?.[Number(requestedIndex) + 1];
  const cellIndex = isValidCell ? Number(requestedIndex) : undefined;
  const period = isValidCell ? data.scales[scale].slice(cellIndex, cellIndex + 2) : [];

  findById("runs-selector").value = name;
  findById("runs-problems").checked = Boolean(onlyProblems);
  findById("runs-timeline").replaceChildren(
    ...Object.keys(data.scales).flatMap((rowScale) => {
      const cells = createTimelineCells(name, rowScale, rowScale === scale ? cellIndex : undefined);
      return [
        createElement("div", { class: "timeline tall" }, cells),
        createElement("div", { class: "axis" }, createAxisTicks(rowScale)),
      ];
    }),
  );
  if (period.length) {
    const range = period.map((time) => formatLocalTime(time).slice(0, 16)).join(" to ");
    const metrics = formatMetrics(sumCellMetrics(listJobNames(name), scale, cellIndex));
    const href = buildLink("runs", { of: name, wrong: onlyProblems });
    const resetLink = createElement("a", { href }, "Show all periods");
    findById("runs-timeline").append(createElement("p", {}, `From ${range}: ${metrics}. `, resetLink));
  }
  findById("runs-steps").replaceChildren(createStepsTable(filterSteps(name, period, onlyProblems)));
  findById("runs-command").replaceChildren(createCommandBox(buildLogsCommand(name, period, onlyProblems)));
}

// `period` is [start, end], or empty for the whole history.
function filterSteps(name, period, onlyProblems) {
  const [since = -Infinity, until = Infinity] = period.map(Date.parse);
  const jobNames = new Set(listJobNames(name));
  return data.steps.filter((step) => {
    const time = Date.parse(step.started_at);
    return (!name || jobNames.has(step.job)) && time >= since && time < until && (!onlyProblems || hasProblem(step));
  });
}

// Returns the `deploy logs` command that applies the same filter as `filterSteps`.
function buildLogsCommand(name, period, onlyProblems) {
  const [since, until] = (period.length ? period : [data.scales.day[0]]).map((time) => time.replace(":00.000", ""));
  const options = [onlyProblems && "--problems", `--since ${since}`, until && `--until ${until}`];
  return ["deploy logs", name, ...options, `--limit ${LOGS_MAX_LIMIT}`].filter(Boolean).join(" ");
}

// The count of a DM job is that of its assertion violations, which the step's message lists.
function createRejectCount(step) {
  const count = formatNumber(step.rejected);
  return step.step === "ODS to DM" ? count : createElement("a", { href: buildLink("rejects", { of: step.job }) }, count);
}

function createStepsTable(steps) {
  if (!steps.length) return createEmptyState("No step on this page matches the filter.");
  const classByHeader = {
    Started: "nowrap",
    Job: "",
    Step: "nowrap",
    Status: "",
    Rows: "number",
    Rejected: "number",
    Run: "nowrap mono",
    Message: "message",
  };
  const rows = steps.slice(0, MAX_LISTED_STEPS).map((step) => [
    formatLocalTime(step.started_at),
    insertWordBreaks(step.job ?? ""),
    step.step,
    createBadge(step.status),
    formatNumber(step.loaded),
    step.rejected && createRejectCount(step),
    step.run?.slice(0, 8),
    step.message,
  ]);
  const table = createTable(classByHeader, rows);
  if (steps.length > rows.length) {
    table.createCaption().append(`The latest ${rows.length} of ${formatNumber(steps.length)}`);
  }
  return table;
}
