// Talks to the controller. The token goes in a header and never in a cookie, so no other page can make use of it.

export const hasToken = () => localStorage.token !== undefined;
export const signOut = () => localStorage.removeItem('token');

/** Takes a token out of the address, so that it stays in neither the history nor a bookmark. */
export function takeToken() {
  const token = location.hash.match(/^#token=([\w.-]+)$/)?.[1];
  if (!token) return false;
  localStorage.token = token;
  history.replaceState(null, '', '#/');
  return true;
}

async function call(path, options = {}) {
  const response = await fetch(path, {...options, headers: {Authorization: `Bearer ${localStorage.token}`}});
  if (response.ok) return response;
  const {error, description} = (await response.json()).errors[0];
  throw Object.assign(new Error(description === error ? error : `${error}: ${description}`), {status: response.status});
}

export async function get(page, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return (await call(`dashboard/${page}?${query}`)).json();
}

export const actOnJob = (job, method, body) =>
  call(`slurm/v0.0.45/job/${encodeURIComponent(job)}`, {method, body: JSON.stringify(body)});

/** Calls back whenever the cluster may have changed, until it is aborted. */
export async function followChanges(signal, onChange, onConnection) {
  while (!signal.aborted) {
    try {
      const reader = (await call('sluice/v1/pulse', {signal})).body.pipeThrough(new TextDecoderStream()).getReader();
      onConnection(true);
      onChange();
      for (let piece; !(piece = await reader.read()).done;) {
        if (piece.value.includes('event:')) onChange();
      }
    } catch (error) {
      if (error.status === 401) return onChange();
    }
    if (!signal.aborted) onConnection(false);
    await new Promise(resume => setTimeout(resume, 2000));
  }
}
