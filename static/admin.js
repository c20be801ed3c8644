"use strict";

const addFeature = document.getElementById("add-feature");
if (addFeature) {
  addFeature.hidden = false;
  addFeature.addEventListener("click", () => {
    const last = document.querySelector(".feature-table tbody").lastElementChild;
    const row = last.cloneNode(true);
    row.querySelector(".error")?.remove();
    for (const input of row.querySelectorAll("[name]")) {
      input.name = input.name.replace(/\d+/, (number) => Number(number) + 1);
      input.value = input.options?.[0].value ?? "";
      input.removeAttribute("aria-invalid");
      input.removeAttribute("aria-describedby");
    }
    last.after(row);
    row.querySelector("input").focus();
  });
}
