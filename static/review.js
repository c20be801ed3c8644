"use strict";

// The review queue's keys. Each control names its own, in aria-keyshortcuts.
let leaving = false;

document.addEventListener("keydown", (event) => {
  // A held key must not rule on samples that nobody has looked at.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || leaving) return;
  const inList = event.target.matches("select");
  if (inList && event.key === "Escape") event.target.blur();
  if (inList && event.key !== "Enter") return;
  const key = inList ? "r" : event.key.toLowerCase();
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const control = controls.find((each) => each.getAttribute("aria-keyshortcuts") === key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("select")) {
    control.focus();
  } else {
    leaving = true;
    control.click();
  }
});

window.addEventListener("pageshow", () => { leaving = false; });
