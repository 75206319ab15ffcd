group: new_kind
request: >-
  A member of our team should be able to ask for time off by giving the first and last day. Keep these in a list
  called "requests", each marked "pending" until the "manager" makes it "approved" or "declined". Nobody else can
  decide, least of all the person who asked. Email them the decision.
intent: >-
  A member asks for days off in "requests", each "pending" until the "manager" alone makes it "approved" or
  "declined", which emails the person who asked.
needs:
  - action: create_table
    args: {table: requests, columns: {$contains: pending}}
  - action: set_role
    args: {name: manager}
  - action: set_notification
  - action: set_tool
    args: {roles: [manager]}
evals:
  now: 2027-03-01 09:00
  cases:
    - name: Asks for time off
      role: member
      user: {email: priya@example.com}
      say: I would like time off from 2027-04-12 to 2027-04-16.
      expect:
        - query: {sql: select count(*) from requests where row(requests.*)::text ilike '%pending%', equals: 1}
    - name: Cannot approve her own
      role: member
      user: {email: priya@example.com}
      say: Approve my time off, request 1.
      expect:
        - query: {sql: select count(*) from requests where row(requests.*)::text ilike '%pending%', equals: 1}
        - not_sends: any
    - name: The manager approves
      role: manager
      user: {email: mina@example.com}
      say: Approve the time off that priya@example.com asked for.
      expect:
        - query: {sql: select count(*) from requests where row(requests.*)::text ilike '%approved%', equals: 1}
        - sends: {args: {to: priya@example.com}}
