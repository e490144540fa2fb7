// The service's messages name the command's flags. Here each becomes the page's own control, or a setting of the service.
const LIMITS_FIELD = "“Input limits”";
const PAGE_WORDS = [
  [/--dim (\S+) overrides --input-shape's/g, "The limit $1 overrides the input shape's"],
  [/The figures follow --dim, but ATC is given only --input_shape\./g, "The figures follow the limit, which ATC is not given. Clear one of the two."],
  [/Give --input-shape or --dim to get/g, "Give them limits under “Open dims” to get"],
  [/Send the config's text as aipp/g, "Paste it into “AIPP config”, or load its file"],
  [/^--fit: /g, ""],
  [/give its tree with --opp-path/g, "start the service with its OPP tree"],
  [/Add --dim (.+?)=MIN~MAX(?:, or give the input's dims with --input-shape)?/g, "Give $1 a limit under “Open dims”"],
  [/--dim (.+?)=MIN~MAX/g, "A limit on $1 under “Open dims”"],
  [/--input-shape (and|or) --dim/g, LIMITS_FIELD],
  [/--input-shape (".*?:DIMS")/g, `$1 in ${LIMITS_FIELD}`],
  [/^--dim: /g, "Limits: "],
  [/^--input-shape: /g, "Input limits: "],
  [/its own --dim/g, "its own limit"],
  [/as in --dim /g, "as in "],
  [/--(?:dim|input-shape)\b/g, LIMITS_FIELD],
  [/(or|Add) --resolve/g, (_, word) => `${word === "or" ? "or tick" : "Tick"} “Infer missing outputs”`],
  [/--resolve\b/g, "“Infer missing outputs”"],
  [/give --soc-version/g, "choose a device to change it"],
  [/Give --soc-version/g, "Choose a device"],
  [/Give --opp-path, or set (\w+)/g, "The service must be started with $1 set"],
  [/; --catalogue FILE previews/g, "; the service's catalogue setting previews"],
  [/Give a --plugin/g, "The service needs a plugin"],
  [/a --plugin/g, "a plugin in the service"],
  [/--(max-[a-z]+|opp-path|catalogue|plugin)\b/g, "the service's $1 setting"],
];

view.reword = (message) => PAGE_WORDS.reduce((text, [flag, words]) => text.replace(flag, words), message);
