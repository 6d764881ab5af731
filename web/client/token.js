// The daemon's token, kept for as long as this tab is open.

/** Several daemons may stand behind one origin, each under a path of its own. */
const KEY = `token ${location.pathname}`;

/** @returns {string | null} */
export const token = () => sessionStorage.getItem(KEY);

/** What the daemon accepts as a token. A header could not carry anything else. */
export const TOKEN_PATTERN = "\\s*[!-~]{1,1024}\\s*";

/** @param {string | null} value Null forgets it. */
export function setToken(value) {
  if (value === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, value.trim());
}

/** Takes `?token=` out of the address, so that a copied link does not give it away. */
export function takeTokenFromAddress() {
  const address = new URL(location.href);
  // A token has no spaces, so one that decodes to a space is a `+` that nobody escaped.
  const offered = address.searchParams.get("token")?.replaceAll(" ", "+");
  if (offered === undefined) return;
  if (new RegExp(`^${TOKEN_PATTERN}$`).test(offered)) setToken(offered);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}
