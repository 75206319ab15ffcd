// Enter sends a message and Shift+Enter starts a new line. The message box stays in view as replies arrive.
const box = document.getElementById("say");
if (box) {
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      box.form.querySelector("button").click();
    }
  });
  document.addEventListener("htmx:afterSettle", (event) => {
    if (event.target.id === "thread" && document.activeElement === box) box.form.scrollIntoView({ block: "nearest" });
  });
}
