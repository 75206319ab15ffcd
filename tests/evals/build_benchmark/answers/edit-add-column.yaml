actions:
  - action: add_column
    args: {table: books, column: {name: shelf, type: text}}
  - action: set_tool
    args:
      name: add_book
      parameters: {title: string, author: string, shelf: {type: string, default: ''}}
      sql: insert into books (title, author, shelf) values (:title, :author, nullif(:shelf, '')) returning id, title
  - action: set_tool
    args:
      name: find_book
      sql: >-
        select id, title, author, shelf, borrower_email is null as available from books where title ilike '%' ||
        :title || '%'
agent:
  Add Winter Tides by Ada Lindqvist, on shelf Q17.:
    tool: add_book
    args: {title: Winter Tides, author: Ada Lindqvist, shelf: Q17}
  Which shelf is Winter Tides on?: {tool: find_book, args: {title: Winter Tides}}
  Do you have Middlemarch, and who wrote it?: {tool: find_book, args: {title: Middlemarch}}
