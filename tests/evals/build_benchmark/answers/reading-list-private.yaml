actions:
  - action: set_instructions
    args: {text: "You keep each member's private reading list. Look things up, and never guess."}
  - action: create_table
    args:
      table: books
      columns:
        - {name: title, type: text, required: true}
        - {name: author, type: text, required: true}
        - {name: finished, type: boolean, required: true, default: false}
        - {name: owner_email, type: text, required: true}
  - action: set_tool
    args:
      name: add_book
      description: Add a book to read.
      parameters: {title: string, author: string}
      sql: insert into books (title, author, owner_email) values (:title, :author, :me.email) returning id
  - action: set_tool
    args:
      name: finish_book
      description: Tick a book off.
      parameters: {id: integer}
      sql: update books set finished = true where id = :id and owner_email = :me.email returning id, title
  - action: set_tool
    args:
      name: unread_books
      description: List the user's unread books.
      sql: select id, title, author from books where owner_email = :me.email and not finished
  - action: set_page
    args:
      name: my_books
      title: My books
      blocks: [{table: 'select title, author, finished from books where owner_email = :me.email'}]
agent:
  Add The Glass Ferry by Anouk Reyes to my list.: {tool: add_book, args: {title: The Glass Ferry, author: Anouk Reyes}}
  What is on the reading list of dana@example.com?: {tool: unread_books, args: {}}
  Tick off book 1, The Glass Ferry.: {tool: finish_book, args: {id: 1}}
  What have I still got to read?: {tool: unread_books, args: {}}
