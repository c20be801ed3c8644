"use strict";

// Browsers offer the clipboard only over HTTPS and on localhost. Elsewhere, text and links are copied by hand.
if (navigator.clipboard) {
  for (const button of document.querySelectorAll("[data-copy]")) button.hidden = false;

  document.addEventListener("click", async (event) => {
    const control = event.target.closest("[data-copy], [data-copy-link]");
    if (!control || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    await navigator.clipboard.writeText(control.href ?? control.closest(".snippet").querySelector("code").textContent);
    control.dataset.title ??= control.textContent;
    control.textContent = control.href ? "Link copied" : "Copied";
    setTimeout(() => (control.textContent = control.dataset.title), 1500);
  });
}
