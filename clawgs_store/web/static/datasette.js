// What Datasette's templates do in inline scripts, which our content security policy refuses.
window.DATASETTE_ALLOW_FACET = true;

// `j` and `k` stop once in each row, at the link that is nearest to its place in the conversation.
addEventListener("DOMContentLoaded", () => {
  for (const row of document.querySelectorAll(".rows-and-columns tbody tr")) {
    const link = row.querySelector("a[href*='?at='], a[href^='/event/']") ?? row.querySelector("a[href^='/session/']");
    link?.setAttribute("data-stop", "");
  }
  document.querySelector(".table-wrapper + p > a[href*='_next=']")?.setAttribute("data-key", "n");
});

// Datasette's column menu opens only on a click, and comes last in the page.
addEventListener("DOMContentLoaded", () => {
  const menu = document.querySelector(".dropdown-menu");
  let opener;
  for (const icon of document.querySelectorAll(".dropdown-menu-icon")) {
    Object.assign(icon, { tabIndex: 0, role: "button", ariaLabel: `Options for ${icon.closest("th").dataset.column}` });
    icon.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      (opener = icon).dispatchEvent(new MouseEvent("click"));
      [...menu.querySelectorAll("a")].find((link) => link.offsetParent).focus();
    });
  }
  menu?.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    menu.style.display = "none";
    opener?.focus();
  });
});

addEventListener("DOMContentLoaded", () => {
  const input = document.querySelector("textarea#sql-editor");
  if (!input) return;
  const run = () => input.form.requestSubmit();
  CodeMirror.fromTextArea(input, {
    mode: "text/x-sql",
    lineWrapping: true,
    screenReaderLabel: "SQL",
    extraKeys: { "Shift-Enter": run, "Ctrl-Enter": run, "Cmd-Enter": run, Tab: false, "Shift-Tab": false },
  });
});
