"use strict";

// Without this script, a file can still be dropped on the file field itself.
const fileField = document.querySelector(".drop input");
if (fileField) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    fileField.files = event.dataTransfer.files;
  });
}

const pickAll = document.getElementById("pick-all");
if (pickAll) {
  const picks = [...document.getElementsByName("pick")];
  let lastPicked = 0;
  pickAll.hidden = false;
  pickAll.addEventListener("change", () => picks.forEach((pick) => (pick.checked = pickAll.checked)));
  pickAll.closest("table").addEventListener("click", ({ target, shiftKey }) => {
    if (target.type !== "checkbox") return;
    document.querySelector("details.many").open = true;
    const place = picks.indexOf(target);
    if (place < 0) return;
    const [first, last] = [Math.min(place, lastPicked), Math.max(place, lastPicked)];
    if (shiftKey) picks.slice(first, last + 1).forEach((pick) => (pick.checked = target.checked));
    lastPicked = place;
  });
}
