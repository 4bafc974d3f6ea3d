/** @param {string} selector */
const metas = (selector) => [...document.querySelectorAll(`meta${selector}`)].map((meta) => meta.getAttribute("content") ?? "");

/**
 * Builds a slot's request from its attributes and the page's meta tags.
 * @param {HTMLElement} host
 * @param {string[]} exclude the campaigns that are on the page
 */
export function requestFor({ dataset }, exclude) {
  const keywords = dataset.adloopKeywords ?? metas(':is([name=keywords i],[name=news_keywords],[property="article:tag"])').join();
  return {
    placement: dataset.adloopPlacement,
    campaign: dataset.adloopCampaign,
    exclude,
    article: {
      url: location.href.split("#")[0],
      topic: dataset.adloopTopic ?? metas(':is([property="article:section"],[name="article:section"])')[0],
      keywords: keywords.split(/[,;，、،]/).map((keyword) => keyword.trim()).filter(Boolean).slice(0, 100),
    },
    user: navigator.globalPrivacyControl ? {} : { id: dataset.adloopUser, segment: dataset.adloopSegment },
  };
}

/** @type {{route?: string, query?: string, entry?: unknown}} */
let last = {};

/**
 * Reports whether the reader has gone to another page since the last call. A jump within the page is not that,
 * nor is a query rewritten in place, as search boxes and tracking scripts do.
 */
export function navigated() {
  const before = last;
  last = {
    route: location.pathname + (/^#[!/]/.test(location.hash) ? location.hash : ""),
    query: location.search,
    entry: /** @type {{navigation?: {currentEntry?: {key: string}}}} */ (window).navigation?.currentEntry?.key ?? history.length,
  };
  return !!before.route && (last.route !== before.route || (last.query !== before.query && last.entry !== before.entry));
}
