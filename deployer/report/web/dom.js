"use strict";

// DOM helpers and the page's data. The script files are concatenated, and share one scope.

const findById = (id) => document.getElementById(id);
const data = JSON.parse(findById("data").textContent);
const formatNumber = (number) => (number ?? 0).toLocaleString("en");
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
// Keys come from the URL and from the warehouse, so inherited ones such as "constructor" must not match.
const getOwnProperty = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

// All data enters the DOM here, as text nodes and attribute values, so it is never parsed as HTML.
function createElement(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "path"].includes(tag);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

// Returns the URL fragment of `view`. Empty parameters are omitted.
function buildLink(view, parameters) {
  const nonEmpty = Object.entries(parameters).filter(([, value]) => value || value === 0);
  return `#${view}?${new URLSearchParams(nonEmpty)}`;
}

const createBadge = (status) => createElement("span", { class: "badge", "data-status": status }, status);
const createEmptyState = (message) => createElement("p", { class: "empty" }, message);
const insertWordBreaks = (name) => name.split(/(?<=[_.])/).flatMap((part) => [part, createElement("wbr")]);

// Shows `message` in the element `id`, or hides the element if `message` is empty.
function showNotice(id, message) {
  Object.assign(findById(id), { textContent: message || "", hidden: !message });
}

function createCommandBox(command) {
  const copyButton = createElement("button", { type: "button", class: "copy" }, "Copy");
  return createElement("div", { class: "command" }, createElement("code", {}, command + data.envOption), copyButton);
}

// `classByHeader` maps each column's header to the CSS class of its cells.
function createTable(classByHeader, rows) {
  const headers = Object.keys(classByHeader);
  const createHeaderCell = (header) => createElement("th", { class: classByHeader[header] }, header);
  const createCell = (value, index) =>
    createElement("td", { class: classByHeader[headers[index]], "data-label": headers[index] }, value);
  return createElement(
    "table",
    {},
    createElement("thead", {}, createElement("tr", {}, headers.map(createHeaderCell))),
    createElement("tbody", {}, rows.map((row) => createElement("tr", {}, row.map(createCell)))),
  );
}

// Executes an embedded library, once. The Content-Security-Policy allows only scripts whose hash it lists.
function loadLibrary(name) {
  const source = findById(`library-${name}`);
  source?.replaceWith(createElement("script", {}, source.textContent));
}

async function copyCommand(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(code); // The Clipboard API is unavailable over plain HTTP.
  }
}
