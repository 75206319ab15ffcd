// A POST form goes once, however often its button is pressed, until its navigation is cancelled or Back returns here.
{
  const RETRY_AFTER_MS = 15000;
  const sent = new Set();
  let sending = null;

  const release = (form) => {
    sent.delete(form);
    if (sending === form) sending = null;
  };

  addEventListener("submit", (event) => {
    const form = event.target;
    // htmx has already taken over the forms that it sends itself.
    if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
    if (sent.has(form)) return event.preventDefault();
    sent.add(form);
    sending = form;
    // Without the Navigation API, nothing tells a page that Stop was pressed.
    if (!window.navigation) setTimeout(() => release(form), RETRY_AFTER_MS);
  });
  window.navigation?.addEventListener("navigate", (event) => {
    const form = sending;
    if (event.formData) event.signal.addEventListener("abort", () => release(form));
  });
  addEventListener("pageshow", (event) => event.persisted && sent.forEach(release));
}
