// Starting t-SNE and clustering on the server, and following their progress.

let following = false;

// The job may be another page's: the server runs one at a time, and every page shows it.
async function followJob(job) {
  if (following) return;
  following = true;
  try {
    while (job?.state === "running") {
      [$("starters").hidden, $("job").hidden] = [true, false];
      $("job-stage").textContent = job.space === state.space ? job.stage : `${job.space}: ${job.stage}`;
      if (job.fraction === null) $("job-progress").removeAttribute("value");
      else $("job-progress").value = job.fraction;
      await new Promise((resolve) => setTimeout(resolve, 300));
      job = await call("job");
      if (job?.state === "failed") toast(job.error);
      if (job?.state !== "done" || job.space !== state.space) continue;
      set(job.analysis === "map" ? { view: "", lasso: "" } : { color: "", group: "" }, true);
      show({ reloads: shown.reloads + 1 });
    }
  } finally {
    following = false;
    [$("starters").hidden, $("job").hidden] = [false, true];
  }
}

const startJob = (analysis, options) => call(route(state.space, analysis), options).then(followJob).catch(complain);

$("run-map").onclick = () => startJob("map", { method: "tsne" });
$("clustering").onsubmit = (event) => {
  event.preventDefault();
  startJob("cluster", { k: $("cluster-count").valueAsNumber || "auto" });
};
$("job-cancel").onclick = () => call("job/cancel", {}).catch(complain);
