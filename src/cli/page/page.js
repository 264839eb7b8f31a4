
"use strict";

const byId = (id) => document.getElementById(id);
const [text, namespace, severity, statusLine] = ["text", "namespace", "severity", "status"].map(byId);
const items = Array.from(document.querySelectorAll(".item"), (element) => ({
  element,
  words: element.textContent.toLowerCase(),
  namespaces: element.dataset.namespaces.split(" "),
}));

function applyFilter() {
  const words = text.value.toLowerCase().split(/\s+/);
  let hidden = 0;
  for (const item of items) {
    item.element.hidden = !(
      words.every((word) => item.words.includes(word)) &&
      (!namespace.value || item.namespaces.includes(namespace.value)) &&
      (!severity.value || severity.value.includes(item.element.dataset.severity))
    );
    hidden += item.element.hidden;
  }
  statusLine.value = hidden ? `The filter hides ${hidden} of ${items.length} problems and chains.` : "";
}

/** @param {HTMLButtonElement} button */
async function copyCommand(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP, or in a sandboxed frame, may not use the clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

/** @param {string} hash */
function openProblem(hash) {
  const problem = byId(hash.slice(1));
  if (problem?.matches("details")) {
    problem.hidden = false;
    problem.open = true;
    problem.querySelector("summary").focus();
  }
}

for (const control of document.querySelectorAll("search, button")) {
  control.hidden = false;
}
document.querySelector("search").addEventListener("input", applyFilter);
document.addEventListener("click", (event) => {
  if (event.target.matches("button")) {
    copyCommand(event.target);
  } else if (event.target.matches("a.mark")) {
    event.preventDefault();
    openProblem(event.target.hash);
  }
});
openProblem(location.hash);
