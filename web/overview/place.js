// The list's search, filter and page are part of the address, so Back, reloading and links keep them.

/** @typedef {{ search: string, show: string, page: number }} Place The page counts from 0. */

/** The address that the overview last had. */
export let overviewAddress = "#/";

/** @returns {Place} */
export function recall() {
  const query = new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
  const page = Number(/^[1-9]\d{0,5}$/.exec(query.get("page") ?? "") ?? 1) - 1;
  overviewAddress = query.size > 0 ? `#/?${query}` : "#/";
  return { search: query.get("search") ?? "", show: query.get("show") ?? "all", page };
}

/** @param {Place} place */
export function remember({ search, show, page }) {
  const query = new URLSearchParams();
  if (search) query.set("search", search);
  if (show !== "all") query.set("show", show);
  if (page > 0) query.set("page", `${page + 1}`);
  overviewAddress = query.size > 0 ? `#/?${query}` : "#/";
  history.replaceState(null, "", overviewAddress);
}
