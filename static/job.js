// Replaces the progress with a warning for as long as polling fails.

const LEAVING_MS = 15_000;
const progress = document.querySelector("#progress");

progress.addEventListener("htmx:afterRequest", ({ detail }) => {
  const answered = detail.xhr.status === 200;
  progress.hidden = !answered;
  document.querySelector("#out-of-touch").hidden = answered;
});

// A job that ends reloads this page, which would cancel a link that was just followed.
let leftAt = -Infinity;
addEventListener("beforeunload", () => (leftAt = performance.now()));
progress.addEventListener("htmx:beforeOnLoad", (event) => performance.now() - leftAt < LEAVING_MS && event.preventDefault());
