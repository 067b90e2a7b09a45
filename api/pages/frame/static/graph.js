// Draws the map again whenever the record changes.

const graph = document.getElementById("graph");
const REFUSED = 4000;

async function redraw() {
  const response = await fetch(location.href, { headers: { "X-Requested-With": "fetch" } });
  const html = response.ok ? await response.text() : null;
  if (html && !graph.contains(document.activeElement)) graph.innerHTML = html;
}

function connect(pause) {
  const socket = new WebSocket(new URL(graph.dataset.live, location.href.replace(/^http/, "ws")));
  socket.onmessage = (message) => {
    pause = 1000;
    // Also when it is first ready, for what changed while it was connecting.
    if (JSON.parse(message.data).type !== "error") redraw().catch(() => {});
  };
  socket.onclose = ({ code }) => {
    if (code < REFUSED || code >= REFUSED + 500) setTimeout(connect, pause, Math.min(2 * pause, 60000));
  };
}

connect(1000);
