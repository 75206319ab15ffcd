name: Club
roles:
  member:
    user: {email: dana@example.com}
    profile: select id from profiles where email = :me.email
  guest:
    user: {email: lee@example.com}
tools:
  my_notes:
    sql: select body from notes order by id
  add_note:
    parameters: {body: string}
    roles: [member]
    sql: insert into notes (author, body) values (:me.id, :body) returning id
  who:
    python: return [sql("select auth.uid() is not null as known")[0]["known"], len(secret("sms"))]
  fees:
    sql: select * from fees
  news:
    sql: select * from news
hooks:
  tell:
    table: notes
    after: [insert]
    python: notify("noted", to="lee@example.com", body=new["body"])
notifications:
  noted: {subject: "Noted: {{ body }}"}
pages:
  notes:
    title: Notes
    blocks:
      - table: select body from notes
