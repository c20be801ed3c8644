"use strict";

// Browsers offer the clipboard only over HTTPS and on localhost. Elsewhere, text and links are copied by hand.
if (navigator.clipboard) {
  for (const button of document.querySelectorAll("[data-copy]")) button.hidden = false;

  document.addEventListener("click", async (event) => {
    const control = event.target.closest("[data-copy], [data-copy-link]");
    if (!control || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const source = control.closest(".snippet, .secret")?.querySelector("input, code");
    await navigator.clipboard.writeText(control.href ?? source.value ?? source.textContent);
    control.dataset.title ??= control.textContent;
    control.textContent = control.href ? "Link copied" : "Copied";
    setTimeout(() => (control.textContent = control.dataset.title), 1500);
  });
}

// A refused form comes back as a new page, scrolled to the top, and its complaint may be far below.
if ("posted" in document.body.dataset) {
  const fault = document.querySelector("main :is(.notice.error, [aria-invalid=true])");
  if (fault) {
    for (const fold of document.querySelectorAll("details")) fold.open ||= fold.contains(fault);
    if (fault.tabIndex < 0) fault.tabIndex = -1;
    fault.focus({ preventScroll: true });
    fault.scrollIntoView({ block: "center" });
  }
}

// The server knows a repeated form by its page's token. Back may load the page again with a new token,
// so the one that was sent is kept in the page's history entry.
const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
const firstToken = cameBack ? history.state?.sentToken : undefined;

document.addEventListener("submit", ({ target: form, defaultPrevented }) => {
  const token = form.elements.csrfmiddlewaretoken?.value;
  if (!token || defaultPrevented) return;
  history.replaceState({ ...history.state, sentToken: firstToken ?? token }, "");
  if (firstToken && !form.elements["first-token"]) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "first-token", value: firstToken }));
  }
});
