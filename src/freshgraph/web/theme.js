// In Airflow's frame, follow its theme switch. On its own, a page follows the system's through CSS.
try {
  const airflow = window.frameElement?.ownerDocument.documentElement;
  if (airflow) {
    const follow = () => {
      document.documentElement.dataset.theme = airflow.classList.contains("dark") ? "dark" : "light";
    };
    new MutationObserver(follow).observe(airflow, { attributeFilter: ["class"] });
    follow();
  }
} catch {}
