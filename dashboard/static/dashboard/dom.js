// All text goes in as text nodes, so none of it is ever read as markup.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export const folded = (summary, ...children) => element("details", "", element("summary", "", ...summary), ...children);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// From the cookie, because signing in again in another tab outdates the one in the page.
export const csrfToken = () => document.cookie.match(/(?:^|; )levers_csrf=(\w+)/)?.[1];
