// Says why a request that htmx made has failed, and stops asking for what is gone.
{
  const UNREACHABLE = "The server could not be reached.";
  const BROKEN = "Something went wrong on the server.";
  const GONE = "This no longer exists. It may have been deleted.";
  const REFUSALS = {
    401: "You have been signed out. Copy anything that you have typed, then reload the page to sign in.",
    403: "This was not allowed, or the page has expired. Copy anything that you have typed, then reload the page.",
    404: GONE,
    410: GONE,
    413: "That is too large to send.",
  };

  const notice = document.createElement("div");
  notice.className = "notice failed request-failed";
  notice.setAttribute("role", "alert");
  notice.innerHTML = '<span></span><button class="button small" type="button">Dismiss</button>';
  const text = notice.querySelector("span");
  const stopped = new WeakSet();
  // Kept apart, so that a poll that gets through does not hide that a button failed.
  const failures = { action: "", poll: "" };

  const isPoll = (element) => element.getAttribute("hx-trigger")?.startsWith("every") ?? false;

  const show = () => {
    const message = failures.action || failures.poll;
    if (text.textContent !== message) text.textContent = message;
    if (!message) notice.remove();
    else if (!notice.isConnected) document.body.append(notice);
  };

  const explain = (status, element) => {
    if (status in REFUSALS) return REFUSALS[status];
    const cause = status === 0 ? UNREACHABLE : status === 429 ? "There have been too many requests." : BROKEN;
    if (isPoll(element)) return `${cause} This page may be out of date, and keeps trying.`;
    const isLoading = element.hasAttribute("hx-get");
    return `${cause} ${isLoading ? "Part of this page is missing. Reload it." : "Try again in a moment."}`;
  };

  const fail = ({ detail: { xhr, elt } }) => {
    if (isPoll(elt) && xhr.status in REFUSALS) stopped.add(elt);
    failures[isPoll(elt) && !stopped.has(elt) ? "poll" : "action"] = explain(xhr.status, elt);
    show();
  };

  addEventListener("htmx:sendError", fail);
  addEventListener("htmx:responseError", fail);
  addEventListener("htmx:beforeRequest", (event) => stopped.has(event.detail.elt) && event.preventDefault());
  addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, elt } }) => {
    if (xhr.status >= 400) return;
    if (isPoll(elt)) failures.poll = "";
    else if (!elt.hasAttribute("hx-get")) failures.action = "";
    show();
  });
  notice.querySelector("button").addEventListener("click", () => {
    failures.action = failures.poll = "";
    show();
  });
}
