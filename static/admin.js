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
      for (const name of ["id", "aria-invalid", "aria-describedby"]) input.removeAttribute(name);
    }
    last.after(row);
    row.querySelector("input").focus();
  });
}
