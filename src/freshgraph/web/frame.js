// In Airflow's frame, follow its theme switch. On its own, a page follows the system's through CSS.
try {
  const airflow = window.frameElement?.ownerDocument.documentElement;
  if (airflow) {
    const follow = () => {
      document.documentElement.dataset.theme = airflow.classList.contains("dark") ? "dark" : "light";
    };
    new MutationObserver(follow).observe(airflow, { attributeFilter: ["class"] });
    follow();
    // Airflow 3.3's frame drops downloads, so the page around it starts them.
    document.addEventListener("click", (event) => {
      const link = event.target.closest("a[download]");
      if (link) {
        event.preventDefault();
        Object.assign(airflow.ownerDocument.createElement("a"), { href: link.href, download: "" }).click();
      }
    });
  }
} catch {}
