// For a viewer: every form that would change something is disabled. Text stays focusable, so that it can be read.
htmx.onLoad(() => {
  for (const control of document.querySelectorAll("main :is(button, input, select, textarea)")) {
    if (control.form?.getAttribute("method") !== "post" && !control.closest("[hx-post]")) continue;
    control[["text", "textarea"].includes(control.type) ? "readOnly" : "disabled"] = true;
  }
});
