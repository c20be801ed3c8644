// Keeps the address, the errors and the plot in step with an answer that htmx has swapped in.

import { Plot } from "./plot.js";

const form = document.querySelector("#item");
const verdict = document.querySelector("#verdict");
const figure = document.querySelector("#plot");
const plot = figure && new Plot(figure, form.elements.csrfmiddlewaretoken.value, classifyPoint);
let unfolded = null;

function classifyPoint(values) {
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  form.requestSubmit();
}

function drawAnswer() {
  plot?.draw(verdict.querySelector("[data-query]")?.dataset.query ?? "");
}

// The form itself is never swapped, which would lose what is being typed.
function placeErrors() {
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    document.getElementById(`${input.id}_error`).remove();
    describe(input);
  }
  for (const link of verdict.querySelectorAll("#problems a")) {
    const input = form.querySelector(link.hash);
    const error = Object.assign(document.createElement("p"), { className: "error", id: `${input.id}_error` });
    error.textContent = link.nextElementSibling.textContent;
    input.after(error);
    input.setAttribute("aria-invalid", "true");
    input.closest("details")?.setAttribute("open", "");
    describe(input);
  }
}

function describe(input) {
  const ids = [...input.parentElement.querySelectorAll(".error, .hint")].map((each) => each.id);
  input.setAttribute("aria-describedby", ids.join(" "));
}

function showFailure(message) {
  verdict.replaceChildren(Object.assign(document.createElement("p"), { className: "notice error", textContent: message }));
  document.querySelector("#evidence").replaceChildren();
  drawAnswer();
}

// A link to a very wide item carries it in the fragment, which no server sees.
function openLongLink() {
  const post = Object.assign(document.createElement("form"), { method: "post", action: location.pathname });
  const fields = new URLSearchParams(location.hash.slice(1));
  fields.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  for (const [name, value] of fields) {
    post.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  document.body.appendChild(post).submit();
}

verdict.addEventListener("htmx:beforeSwap", () => {
  const voters = [...document.querySelectorAll(".why")];
  if (voters.length) unfolded = new Set(voters.filter((each) => each.open).map((each) => each.id));
});

verdict.addEventListener("htmx:afterSwap", () => {
  placeErrors();
  if (unfolded) for (const each of document.querySelectorAll(".why")) each.open = unfolded.has(each.id);
  const link = document.querySelector("#share[data-copy-link]");
  if (link) history.replaceState(null, "", link.href);
  drawAnswer();
});

// On a phone the answer lies below the form. Typing or clicking the plot must not move the page, though.
form.addEventListener("submit", ({ submitter }) => submitter && verdict.scrollIntoView({ block: "nearest" }));
form.addEventListener("htmx:sendError", () => showFailure("The site did not answer. Check the connection and try again."));
form.addEventListener("htmx:responseError", ({ detail }) => {
  const page = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
  showFailure(page.querySelector("#refusal")?.textContent ?? "The site could not answer. Try again in a moment.");
});

const isLongLink = () => location.hash.startsWith("#item=");
addEventListener("hashchange", () => isLongLink() && openLongLink());
if (isLongLink()) openLongLink();
else drawAnswer();
