// The body of the figure's "input" handler: `this` is the element of class "explore".
// It is inline and needs no library, so that a notebook's output carries all that it needs.
const inputs = [...this.querySelectorAll("[data-options]")];
const position = (input) => (input.type === "checkbox" ? +input.checked : +input.value);
const options = (input) => JSON.parse(input.dataset.options);

if (event.detail === "play") {
  const button = event.target;
  const slider = button.parentElement.querySelector("input");
  const stop = () => {
    clearInterval(this.timer);
    this.timer = null;
    button.textContent = "Play";
  };
  if (this.timer) return stop();
  if (slider.value === slider.max) slider.value = 0;
  button.textContent = "Pause";
  this.timer = setInterval(() => {
    slider.stepUp();
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    if (slider.value === slider.max) stop();
  }, 450);
}

this.unpacked ??= new Response(
  new Blob([Uint8Array.from(atob(this.dataset.frames.slice(7)), (c) => c.charCodeAt(0))])
    .stream()
    .pipeThrough(new DecompressionStream("gzip")),
).json();

this.unpacked.then(({ frames, parts }) => {
  for (const slider of inputs.filter((input) => input.type === "range")) {
    slider.nextElementSibling.value = options(slider)[slider.value];
    slider.setAttribute("aria-valuetext", slider.nextElementSibling.value);
  }
  const frame = inputs.reduce((n, input) => n * options(input).length + position(input), 0);
  const [idle, caption, ...panels] = frames[frame];
  inputs.forEach((input, n) => (input.disabled = idle[n]));
  this.querySelector(".caption").innerHTML = parts[caption];
  this.querySelectorAll(".panels img").forEach((image, n) => {
    const [picture, marks] = panels[n].map((part) => parts[part]);
    const png = `data:image/png;base64,${picture}`;
    image.src = marks ? `data:image/svg+xml,${encodeURIComponent(marks)}` : png;
    image.style.background = `url(${png}) 0 0 / 100% 100%`;
  });
});
