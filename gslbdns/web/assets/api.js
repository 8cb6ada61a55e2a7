// Reads the replica's system API.

const PREFIX = "apis/system.gslbdns.io/v1alpha1/";

async function request(path, { seconds = 20, accept = [], headers = {} } = {}) {
  const signal = AbortSignal.timeout(seconds * 1000);
  const response = await fetch(PREFIX + path, { signal, headers, cache: "no-store" });
  if (!response.ok && !accept.includes(response.status)) {
    throw new Error(`it replied with HTTP ${response.status}`);
  }
  return response;
}

export const get = async (path, options) => (await request(path, options)).json();

let hosts = null;

/** Returns the same object until a decision changes, so callers can skip redrawing. */
export async function getHosts() {
  const headers = hosts ? { "If-None-Match": `"${hosts.revision}"` } : {};
  const response = await request("hosts", { accept: [304], headers });
  if (response.ok) hosts = await response.json();
  return hosts;
}

export function explain(host, client) {
  // A browser would resolve "." and ".." as path segments.
  if (/^\.\.?$/.test(host)) return { error: `${host} is not a host name` };
  const path = `hosts/${encodeURIComponent(host.slice(0, 300))}`;
  return get(`${path}?${new URLSearchParams({ client: client.slice(0, 100) })}`, { accept: [400, 404] });
}
