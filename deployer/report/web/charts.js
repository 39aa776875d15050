// The data mart charts, rendered by Plotly.

const SERIES_COLORS = ["#2f7ed8", "#e8833a", "#2aa889", "#c9539b", "#8a6fdf", "#b8a11f", "#4bb3d3", "#8b97a3"];
const DASH_STYLES = ["solid", "dot", "dash"];
const MAX_POINTS_WITH_MARKERS = 16;

// Plotly interprets HTML tags and %{...} templates in labels.
const escapeLabel = (value) =>
  typeof value === "string" ? value.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`) : value;

function buildTrace(chart, series, index) {
  const color = SERIES_COLORS[index % SERIES_COLORS.length];
  const baseTrace = { name: escapeLabel(series.name), x: series.x.map(escapeLabel), y: series.y, marker: { color } };
  if (chart.kind !== "line") return { ...baseTrace, type: "bar" };
  const line = { color, width: 1.75, dash: DASH_STYLES[Math.floor(index / SERIES_COLORS.length)] };
  return { ...baseTrace, line, mode: series.x.length > MAX_POINTS_WITH_MARKERS ? "lines" : "lines+markers" };
}

// Returns the layout properties of a vertical line at the current time, if the chart's x-axis has times on both sides.
function buildNowMarker(chart, color) {
  const now = formatLocalTime(Date.now());
  const hasPoint = (isMatch) => chart.series.some((series) => series.x.some(isMatch));
  if (chart.axis !== "date" || !hasPoint((x) => x <= now) || !hasPoint((x) => x > now)) return {};
  return {
    shapes: [{ type: "line", x0: now, x1: now, yref: "paper", y0: 0, y1: 1, line: { color, width: 1, dash: "dot" } }],
    annotations: [{ text: "now", x: now, yref: "paper", y: 1, xanchor: "left", yanchor: "top", showarrow: false }],
  };
}

function renderChart(plot) {
  loadLibrary("plotting");
  const chart = data.charts[plot.dataset.chart];
  const style = getComputedStyle(document.body);
  const readColor = (name) => style.getPropertyValue(`--${name}`);
  const [muted, border, card, text] = ["muted", "border", "card", "text"].map(readColor);
  const layout = {
    ...buildNowMarker(chart, muted),
    barmode: chart.kind === "stacked" ? "stack" : "group",
    bargap: 0.35,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // Keeps touch scrolling.
    font: { family: style.fontFamily, size: 12, color: muted },
    hovermode: "x unified",
    hoverlabel: { bgcolor: card, bordercolor: border, font: { color: text } },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    margin: { l: 0, r: 8, t: 8, b: 0, pad: 4 },
    paper_bgcolor: card,
    plot_bgcolor: card,
    showlegend: chart.series.length > 1,
    xaxis: { type: chart.axis, automargin: true, showgrid: false, zeroline: false },
    yaxis: { automargin: true, gridcolor: border, zerolinecolor: border, hoverformat: ",.2~f", fixedrange: true },
  };
  const traces = chart.series.map((series, index) => buildTrace(chart, series, index));
  Plotly.react(plot, traces, layout, { displayModeBar: false });
}

// Renders a chart when it approaches the viewport, and again when its width or the color scheme changes.
function observeCharts() {
  const renderedWidths = new Map();
  const renderAndRecordWidth = (plot) => {
    renderedWidths.set(plot, plot.clientWidth);
    renderChart(plot);
  };
  const resizeObserver = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      if (target.clientWidth && target.clientWidth !== renderedWidths.get(target)) renderAndRecordWidth(target);
    }
  });
  const visibilityObserver = new IntersectionObserver(
    (changes) => changes.forEach((change) => change.isIntersecting && resizeObserver.observe(change.target)),
    { rootMargin: "200px" },
  );
  const plots = document.querySelectorAll("[data-chart]");
  plots.forEach((plot) => visibilityObserver.observe(plot));
  addEventListener("beforeprint", () => plots.forEach(renderAndRecordWidth));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const plot of renderedWidths.keys()) {
      if (plot.clientWidth) renderAndRecordWidth(plot);
      else renderedWidths.set(plot, 0); // A hidden chart is rendered when it is shown again.
    }
  });
}
