// Says why a page has no tools. It asks the host nothing: in Chrome 151, an early `getTools()` on
// an empty page made later ones hang.

window.attachProfiler.parts.status = (core) => {
  const page = /** @type {any} */ (window);
  const ADVICE = {
    ok: "A WebMCP host is present and the page has registered tools.",
    insecure_context: "WebMCP needs a secure context. Serve the page over HTTPS or from localhost.",
    permissions_policy:
      "A permissions policy forbids tools here. Remove tools=() from the Permissions-Policy " +
      'header, or give the frame allow="tools".',
    origin_agent_cluster:
      "The browser refuses tools to a page that is not origin-keyed. Remove the " +
      "Origin-Agent-Cluster: ?0 header.",
    no_host:
      "This browser offers no WebMCP. Start Chrome with --enable-features=WebMCP, or give the " +
      "page a valid origin-trial token.",
    registration_failed: "The host refused a tool. Check its name, description and schema.",
    no_tools: "A host is present, but no tool was registered after the profiler attached.",
  };

  /** @param {string[]} tools @param {(string | null)[]} errors */
  function cause(tools, errors) {
    if (core.hostAt === null) return isSecureContext ? "no_host" : "insecure_context";
    const policy = page.document.permissionsPolicy ?? page.document.featurePolicy;
    const forbidden = policy?.features().includes("tools") && !policy.allowsFeature("tools");
    if (forbidden || errors.includes("NotAllowedError")) return "permissions_policy";
    if (errors.includes("SecurityError") && !page.originAgentCluster) return "origin_agent_cluster";
    if (errors.length) return "registration_failed";
    return tools.length ? "ok" : "no_tools";
  }

  return {
    run() {
      const { registrations, hostLocation } = core.session.ledger;
      const inThisDocument = registrations.filter(({ at }) => at >= core.offset);
      const failures = inThisDocument.filter(({ error }) => error);
      const published = page.__webmcpSurface?.tools().map((/** @type {any} */ { name }) => name);
      const tools = [...new Set([...inThisDocument.map(({ tool }) => tool), ...(published ?? [])])];
      const found = cause(tools, failures.map(({ error }) => error));
      return {
        cause: found,
        message: ADVICE[found],
        host: core.hostAt === null ? null : hostLocation,
        tools,
        failures: failures.map(({ tool, error }) => ({ tool, error })),
      };
    },
  };
};
