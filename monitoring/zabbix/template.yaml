zabbix_export:
  version: '6.0'
  groups:
    - uuid: a571c0d144b14fd4a87a9d9b2aa9fcd6
      name: Templates/Applications
  templates:
    - uuid: 30e647ff45f64f15832355c13877e93b
      template: jfr flows by HTTP
      name: jfr flows by HTTP
      description: Discovers the flows of a Rust program that serves jfr::http and monitors flows.
      groups:
        - name: Templates/Applications
      macros:
        - macro: '{$JFR.URL}'
          value: 'http://localhost:7091'
          description: Where jfr::http is served, without a slash at the end. A host name must be one given to allow_host.
        - macro: '{$JFR.TOKEN}'
          type: SECRET_TEXT
          description: The token of the service, if it has one.
        - macro: '{$JFR.INTERVAL}'
          value: 1m
          description: How often to ask. Make it the interval of the program, since each answer covers the last one only.
        - macro: '{$JFR.NODATA}'
          value: 5m
          description: How long without an answer is a problem.
        - macro: '{$JFR.LIFETIME}'
          value: 7d
          description: How long to keep the items of a flow that is no longer listed.
      items:
        - uuid: 7b437a860ed54254aadaae50576e3271
          name: 'Flows: get'
          type: HTTP_AGENT
          key: jfr.flows
          delay: '{$JFR.INTERVAL}'
          history: '0'
          trends: '0'
          value_type: TEXT
          description: The one request that feeds all other items.
          url: '{$JFR.URL}/flows'
          headers:
            - name: Authorization
              value: 'Bearer {$JFR.TOKEN}'
          timeout: 10s
          follow_redirects: 'NO'
          verify_peer: 'YES'
          verify_host: 'YES'
          preprocessing:
            - type: JAVASCRIPT
              parameters:
                - |
                  // By key, so that no item has to search the list. What is left out, its item discards.
                  var answer = JSON.parse(value), flows = {};
                  if (answer.monitoring === 'off') {
                      throw 'Flow monitoring is off. POST monitor=1m to /flows to switch it on';
                  }
                  answer.flows.forEach(function (flow) {
                      var ran = flow.response_time !== null;
                      flows[flow.key] = {
                          name: flow.name,
                          title: flow.title,
                          throughput: flow.throughput,
                          response_time: ran ? flow.response_time : undefined,
                          p99: ran ? flow.p99_ns / 1e9 : undefined,
                          snapshot: ran ? flow.snapshot : undefined
                      };
                  });
                  return JSON.stringify({count: answer.flows.length, overflows: answer.overflows.length, flows: flows});
        - uuid: de33705f855648b2ac83d5799134ee12
          name: 'Flows: count'
          type: DEPENDENT
          key: jfr.flows.count
          delay: '0'
          history: 7d
          description: How many distinct flows the program lists.
          preprocessing:
            - type: JSONPATH
              parameters: [$.count]
          master_item: {key: jfr.flows}
          triggers:
            - uuid: a1f8d58e2fb24ad891302efd2e028b58
              expression: 'nodata(/jfr flows by HTTP/jfr.flows.count,{$JFR.NODATA})=1'
              name: 'Flows: no data'
              priority: WARNING
              description: 'The error of the item "Flows: get" says why.'
        - uuid: a4a42645119c4f5e928a2b5b6800a129
          name: 'Flows: overflows'
          type: DEPENDENT
          key: jfr.flows.overflows
          delay: '0'
          history: 7d
          description: How many overflows the last snapshot reports.
          preprocessing:
            - type: JSONPATH
              parameters: [$.overflows]
          master_item: {key: jfr.flows}
          triggers:
            - uuid: e916648e128c4c71a925ca81dbbfe5cb
              expression: 'last(/jfr flows by HTTP/jfr.flows.overflows)>0'
              name: 'Flows: a limit of the profiler was passed'
              priority: INFO
              description: GET /flows names the limit, and the place in the source.
      discovery_rules:
        - uuid: 3d2b39ff37de493ca0105c4d3d85d0e1
          name: Flows
          type: DEPENDENT
          key: jfr.flows.discovery
          delay: '0'
          lifetime: '{$JFR.LIFETIME}'
          master_item: {key: jfr.flows}
          preprocessing:
            - type: JAVASCRIPT
              parameters:
                - |
                  // Zabbix expands macros in names, and cuts that of a graph at 128 characters, where the key must still fit.
                  function plain(name) {
                      var line = name.replace(/[\x00-\x1f\x7f-\x9f]/g, ' ').replace(/\{/g, '(').replace(/\}/g, ')');
                      if (line.length <= 80) {
                          return line;
                      }
                      // The end tells variants apart. Neither cut may leave half a surrogate pair.
                      return line.slice(0, 50).replace(/[\ud800-\udbff]$/, '') + '...' + line.slice(-27).replace(/^[\udc00-\udfff]/, '');
                  }
                  var flows = JSON.parse(value).flows;
                  return JSON.stringify(Object.keys(flows).sort().map(function (key) {
                      return {'{#KEY}': key, '{#NAME}': plain(flows[key].name)};
                  }));
            - type: DISCARD_UNCHANGED_HEARTBEAT
              parameters: [1h]
          item_prototypes:
            - uuid: eed881a8e71e4dd88b1a90931d2ddb60
              name: 'Flow {#NAME} ({#KEY}): title'
              type: DEPENDENT
              key: 'jfr.flow.title[{#KEY}]'
              delay: '0'
              history: 7d
              trends: '0'
              value_type: TEXT
              description: 'The begin labels of the flow and its blocks, as they are.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.flows["{#KEY}"].title']
                  error_handler: DISCARD_VALUE
                - type: DISCARD_UNCHANGED_HEARTBEAT
                  parameters: [1h]
              master_item: {key: jfr.flows}
              tags: [{tag: flow, value: '{#KEY}'}]
            - uuid: de1805809f5d463fbb68fb184a452b15
              name: 'Flow {#NAME} ({#KEY}): response time'
              type: DEPENDENT
              key: 'jfr.flow.response_time[{#KEY}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: 's'
              description: 'The mean of the last interval. An interval without runs gives no value.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.flows["{#KEY}"].response_time']
                  error_handler: DISCARD_VALUE
              master_item: {key: jfr.flows}
              tags: [{tag: flow, value: '{#KEY}'}]
            - uuid: d9c02b3ec6994ba0985cd1e4dfe6343f
              name: 'Flow {#NAME} ({#KEY}): response time, p99'
              type: DEPENDENT
              key: 'jfr.flow.p99[{#KEY}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: 's'
              description: 'The 99th percentile of the last interval. An interval without runs gives no value.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.flows["{#KEY}"].p99']
                  error_handler: DISCARD_VALUE
              master_item: {key: jfr.flows}
              tags: [{tag: flow, value: '{#KEY}'}]
            - uuid: 0b556eff3834456392825acc9ef4522c
              name: 'Flow {#NAME} ({#KEY}): throughput'
              type: DEPENDENT
              key: 'jfr.flow.throughput[{#KEY}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: '!/s'
              description: 'Runs a second in the last interval.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.flows["{#KEY}"].throughput']
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              master_item: {key: jfr.flows}
              tags: [{tag: flow, value: '{#KEY}'}]
            - uuid: c90284c131fd4e5aba7084cf56c1ce2a
              name: 'Flow {#NAME} ({#KEY}): snapshot'
              type: DEPENDENT
              key: 'jfr.flow.snapshot[{#KEY}]'
              delay: '0'
              history: 7d
              trends: '0'
              value_type: TEXT
              description: 'The tree of blocks in the last interval that had runs.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.flows["{#KEY}"].snapshot']
                  error_handler: DISCARD_VALUE
                - type: DISCARD_UNCHANGED_HEARTBEAT
                  parameters: [1h]
              master_item: {key: jfr.flows}
              tags: [{tag: flow, value: '{#KEY}'}]
          graph_prototypes:
            - uuid: 76156d516ac048ffa12e6f3060f652a5
              name: 'Flow {#NAME} ({#KEY}): response time'
              ymin_type_1: FIXED
              graph_items:
                - sortorder: '0'
                  color: 1A7C11
                  item: {host: jfr flows by HTTP, key: 'jfr.flow.response_time[{#KEY}]'}
                - sortorder: '1'
                  color: F63100
                  item: {host: jfr flows by HTTP, key: 'jfr.flow.p99[{#KEY}]'}
            - uuid: 773b02318aa646ca8731032665c2787b
              name: 'Flow {#NAME} ({#KEY}): throughput'
              ymin_type_1: FIXED
              graph_items:
                - sortorder: '0'
                  color: 2774A4
                  item: {host: jfr flows by HTTP, key: 'jfr.flow.throughput[{#KEY}]'}
