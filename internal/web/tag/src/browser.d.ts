// What only some browsers have.
interface Navigator {
  globalPrivacyControl?: boolean;
}
interface Document {
  prerendering?: boolean;
}

/** tag.css, which build.js puts here. */
declare const STYLES: string;
