"use strict";

// The review queue's keys. Each control names its own, in aria-keyshortcuts.
let leaving = false;

document.addEventListener("keydown", (event) => {
  // A held key must not rule on samples that nobody has looked at.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || leaving) return;
  const inField = event.target.matches("select, input");
  if (inField && event.key === "Escape") event.target.blur();
  if (inField && event.key !== "Enter") return;
  const key = inField ? "r" : event.key.toLowerCase();
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const control = controls.find((each) => each.getAttribute("aria-keyshortcuts") === key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("select, input")) {
    control.focus();
    control.select?.();
  } else if (key !== "r" || control.form.reportValidity()) {
    leaving = true;
    control.click();
  }
});

window.addEventListener("pageshow", () => { leaving = false; });
