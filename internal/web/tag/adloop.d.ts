/** What a reader sees. */
interface AdloopCreative {
  text: string;
  cta?: string;
  image_url?: string;
  layout?: string;
  brand?: string;
}

interface AdloopOrder {
  order_id?: string | number;
  value?: string | number;
  /** In place of the click that this browser remembers. */
  adloop_click?: string;
}

/** What became of a slot. */
interface AdloopOutcome {
  placement: string;
  state: "waiting" | "loading" | "filled" | "empty";
  reason?: string;
  detail?: string;
  campaign?: string;
  request_id?: string;
}

/** The functions of /tag.js. None throws or rejects. */
interface Adloop {
  /** Reports an order, and resolves to whether the server has it. */
  convert(order?: AdloopOrder): Promise<boolean | undefined>;
  /** Draws an ad without a link, and logs nothing. */
  preview(element: HTMLElement, ad: AdloopCreative): Promise<void>;
  /** Asks for new ads in all slots. */
  refresh(): void;
  why(): AdloopOutcome[];
}

declare var adloop: Adloop;
