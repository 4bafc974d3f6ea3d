/**
 * Wraps a function so that its failure never reaches the host page. The function still starts at once.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result | Promise<Result>} work
 * @returns {(...args: Arguments) => Promise<Result | undefined>}
 */
export const quietly =
  (work) =>
  async (...args) => {
    try {
      return await work(...args);
    } catch (error) {
      console.debug("adloop:", error);
    }
  };
