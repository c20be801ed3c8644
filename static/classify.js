// Keeps the address, the errors and the plot in step with the form, and marks an answer that is out of date.

const LONGEST_QUERY = 3500;
const PATIENCE_MS = 120_000;
const form = document.querySelector("#item");
const verdict = document.querySelector("#verdict");
const plot = document.querySelector("#plot");
const ownsAddress = !("brief" in form.dataset);
let opened = null;
let typing = null;
let asking = null;
let saving = false;

function drawAnswer() {
  plot?.dispatchEvent(new CustomEvent("draw", { detail: verdict.querySelector("[data-query]")?.dataset.query ?? "" }));
}

// A link to what the form holds now, answered or not.
function typedLink() {
  const filled = [...form.querySelectorAll("input:not([type=hidden]), select, textarea, [name=link], [name=item]")].filter(
    (field) => field.value && field.closest(".condition")?.firstElementChild.value !== "",
  );
  const query = String(new URLSearchParams(filled.map(({ name, value }) => [name, value])));
  return `${form.getAttribute("action")}${query.length > LONGEST_QUERY ? "#" : "?"}${query}`;
}

function signInLink(link) {
  return `${form.dataset.signIn}?${new URLSearchParams({ next: link.length > LONGEST_QUERY / 3 ? form.getAttribute("action") : link })}`;
}

function showAddress(link) {
  if (!ownsAddress) return;
  history.replaceState(history.state, "", link);
  document.querySelector(`.site-head a[href^="${form.dataset.signIn}"]`)?.setAttribute("href", signInLink(link));
}

function setPending(pending) {
  document.querySelector(".bench").classList.toggle("pending", pending);
  verdict.setAttribute("aria-busy", pending);
}

// A reply to older values must never arrive, or it would pass for the answer to these.
function markOutOfDate() {
  clearTimeout(typing);
  asking?.abort();
  setPending(true);
  document.querySelector("#share")?.setAttribute("href", typedLink());
}

async function ask() {
  markOutOfDate();
  showAddress(typedLink());
  const request = (asking = new AbortController());
  const timer = setTimeout(() => request.abort("timeout"), PATIENCE_MS);
  const body = new URLSearchParams(new FormData(form));
  body.delete("row");
  const options = { method: "POST", body, headers: { "HX-Request": "true" }, redirect: "manual", signal: request.signal };
  let response, text;
  try {
    response = await fetch(`${form.getAttribute("action")}${ownsAddress ? "" : "?brief"}`, options);
    text = await response.text();
  } catch (error) {
    if (error.name !== "AbortError" || request.signal.reason === "timeout") showFailure("The site did not answer. Check the connection.");
    return;
  } finally {
    clearTimeout(timer);
  }
  const reply = new DOMParser().parseFromString(text, "text/html");
  if (response.ok) showAnswer(reply);
  else if (response.type === "opaqueredirect" || [401, 403, 404].includes(response.status)) {
    showFailure("Your session or your access to this dataset has ended.", { signIn: true });
  } else showFailure(reply.querySelector("#refusal")?.textContent ?? "The site could not answer.");
}

function showAnswer(reply) {
  const folds = () => [...document.querySelectorAll("#neighbours details[id]")];
  if (folds().length) opened = new Set(folds().flatMap((each) => (each.open ? each.id : [])));
  const more = document.querySelector("#more-comparables")?.open;
  for (const id of ["verdict", "comparables", "evidence"]) document.getElementById(id).replaceChildren(...reply.getElementById(id).childNodes);
  if (more) document.querySelector("#more-comparables")?.setAttribute("open", "");
  if (opened) for (const each of folds()) each.open = opened.has(each.id);
  setPending(false);
  placeErrors();
  const link = document.querySelector("#share");
  if (link) showAddress(link.getAttribute("href"));
  drawAnswer();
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
    for (const fold of form.querySelectorAll("details")) fold.open ||= fold.contains(input);
    describe(input);
  }
}

function describe(input) {
  const ids = [...input.parentElement.querySelectorAll(".error, .hint")].map((each) => each.id);
  input.setAttribute("aria-describedby", ids.join(" "));
}

function showFailure(message, { signIn = false } = {}) {
  const notice = document.querySelector("#failure").content.cloneNode(true);
  notice.querySelector("span").textContent = message;
  notice.querySelector("button").addEventListener("click", ask);
  Object.assign(notice.querySelector("a"), { href: signInLink(typedLink()), hidden: !signIn });
  verdict.replaceChildren(notice);
  for (const part of document.querySelectorAll("#comparables, #evidence")) part.replaceChildren();
  setPending(false);
  drawAnswer();
}

// No link holds the label and name, so the tab keeps them while the user signs in or corrects a neighbour.
function keepLabelAndName() {
  const inputs = [...document.querySelectorAll("#save input")];
  const kept = JSON.parse(sessionStorage.getItem("unsaved"));
  if (kept?.item === typedLink()) inputs.forEach((input, at) => (input.value ||= kept.texts[at] ?? ""));
  addEventListener("pagehide", () => {
    const texts = saving ? [] : inputs.map((input) => input.value);
    sessionStorage.setItem("unsaved", JSON.stringify({ item: typedLink(), texts }));
  });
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

// Offers the chosen feature's values. An item has no label for a sample to equal.
function suitCondition(subject) {
  const [test, value] = subject.parentElement.querySelectorAll("[name^=is], [name^=to]");
  const field = subject.value === "label" ? document.querySelector("#save [name=label]") : form.elements[subject.value];
  const options = [...(field?.options ?? field?.list?.options ?? [])].filter((option) => option.value);
  if (!value.list) value.after(Object.assign(document.createElement("datalist"), { id: `${value.name}_list` }));
  value.setAttribute("list", `${value.name}_list`);
  value.list.replaceChildren(...options.map((option) => new Option("", option.value)));
  if (subject.value === "label" && test.value === "same") test.value = "is";
}

plot?.addEventListener("point", ({ detail: values }) => {
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  ask();
});

form.addEventListener("input", ({ target }) => {
  if (target.matches(".condition > :first-child")) suitCondition(target);
  markOutOfDate();
  typing = setTimeout(ask, 350);
});

// The other buttons load a page. The address is brought up to date first, for the Back button.
form.addEventListener("submit", (event) => {
  saving = Boolean(event.submitter?.closest("#save"));
  clearTimeout(typing);
  asking?.abort();
  if (event.submitter?.hasAttribute("formaction")) return showAddress(typedLink());
  event.preventDefault();
  ask();
  // On a phone the answer lies below the form.
  verdict.scrollIntoView({ block: "nearest" });
});

// Enter would press the form's first button, which classifies.
document.querySelector("#save")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
  event.preventDefault();
  event.currentTarget.querySelector("button").click();
});

// Back may bring the page out of the browser's cache as it was left, with its request cut off.
addEventListener("pageshow", ({ persisted }) => persisted && document.querySelector(".pending") && ask());

const isLongLink = () => location.hash.includes("=");
addEventListener("hashchange", () => isLongLink() && openLongLink());
if (isLongLink()) openLongLink();
else {
  if ("posted" in form.dataset) showAddress(document.querySelector("#share")?.getAttribute("href") ?? typedLink());
  drawAnswer();
  if (document.querySelector("#save")) keepLabelAndName();
}
