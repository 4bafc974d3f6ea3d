import { quietly } from "./quietly.js";

/**
 * Calls back once, when half of an element has been in view for a whole second.
 * @param {Element} element
 * @param {() => void} viewed
 * @returns {() => void} which stops the watch
 */
export function whenViewable(element, viewed) {
  let inView = false;
  let timer = 0;
  const stop = () => {
    clearTimeout(timer);
    observer.disconnect();
    document.removeEventListener("visibilitychange", restart);
  };
  const finish = quietly(() => {
    if (element.checkVisibility?.({ opacityProperty: true, visibilityProperty: true }) === false) return restart();
    stop();
    viewed();
  });
  const restart = () => {
    clearTimeout(timer);
    if (inView && !document.hidden) timer = setTimeout(finish, 1000);
  };
  const observer = new IntersectionObserver(
    (entries) => {
      for (const entry of entries) inView = entry.intersectionRatio >= 0.5;
      restart();
    },
    { threshold: 0.5 },
  );
  observer.observe(element);
  document.addEventListener("visibilitychange", restart);
  return stop;
}
