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
