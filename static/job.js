// Replaces the progress with a warning for as long as polling fails.

const progress = document.querySelector("#progress");

progress.addEventListener("htmx:afterRequest", ({ detail }) => {
  const answered = detail.xhr.status === 200;
  progress.hidden = !answered;
  document.querySelector("#out-of-touch").hidden = answered;
});
