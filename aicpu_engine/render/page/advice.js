// The service's messages name the command's flags. Here each becomes the page's own control, or a setting of the service.
const LIMITS_FIELD = "“Input limits”";
const PAGE_WORDS = [
  [/Add --dim (.+?)=MIN~MAX(?:, or give the input's dims with --input-shape)?/g, "Give $1 a limit under “Open dims”"],
  [/--dim (.+?)=MIN~MAX/g, "A limit on $1 under “Open dims”"],
  [/--input-shape (and|or) --dim/g, LIMITS_FIELD],
  [/--input-shape (".*?:DIMS")/g, `$1 in ${LIMITS_FIELD}`],
  [/^--dim: /g, "Limits: "],
  [/^--input-shape: /g, "Input limits: "],
  [/^--budget: /g, "Work budget: "],
  [/its own --dim/g, "its own limit"],
  [/as in --dim /g, "as in "],
  [/--(?:dim|input-shape)\b/g, LIMITS_FIELD],
  [/(or|Add) --resolve/g, (_, word) => `${word === "or" ? "or tick" : "Tick"} “Infer missing outputs”`],
  [/--resolve\b/g, "“Infer missing outputs”"],
  [/give --soc-version/g, "choose a device to change it"],
  [/Give --opp-path, or set (\w+)/g, "The service must be started with $1 set"],
  [/; --catalogue FILE previews/g, "; the service's catalogue setting previews"],
  [/Give a --plugin/g, "The service needs a plugin"],
  [/a --plugin/g, "a plugin in the service"],
  [/--(max-[a-z]+|opp-path|catalogue|plugin)\b/g, "the service's $1 setting"],
];

view.reword = (message) =>
  message.includes("--") ? PAGE_WORDS.reduce((text, [flag, words]) => text.replace(flag, words), message) : message;
