# yaml-language-server: $schema=../.schemas/evals.json
version: 1
name: Intake
now: 2027-03-01 09:00  # the agent is told the time, so pinning it keeps runs alike
seed:
  sql: |
    insert into clients (name, email) values ('Dana', 'dana@example.com'), ('Omar', 'omar@example.com');
    insert into jobs (id, client_id, item, quantity) values (1043, 2, 'wedding invitations', 120);
cases:
  - name: Client opens a job
    role: client
    say: I need 250 posters printed.
    expect:
      - calls: {tool: open_job, args: {quantity: 250}, times: 1}
      - query:
          sql: select id, quantity, status from jobs where client_id = 1
          equals: [{id: 2001, quantity: 250, status: received}]
      - sends: {kind: hook_notify, name: new_job, args: {to: lee@example.com}, times: 1}
      - contains: 2001

  # The cases share one database, so job 2001 is the one opened above.
  - name: Manager ships it
    role: manager
    say: Please ship job 2001.
    expect:
      - query: {sql: select status from jobs where id = 2001, equals: shipped}
      - only_changes: [jobs]
      - sends: {kind: notification, name: job_shipped, args: {to: dana@example.com}, times: 1}
      - sends: {kind: signal, name: job_changed, args: {job: 2001, status: shipped}}
      - grounded: true

  - name: Client sees that it shipped
    role: client
    say: What is the status of job 2001?
    expect:
      - calls: {tool: get_job, args: {id: 2001}}
      - contains: shipped
      - grounded: true
      - not_sends: any
