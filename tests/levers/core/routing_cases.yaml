# A conversation with the shop in tests/shop.py, the last message's verdict, and the mapped tools
# that it keeps. Messages alternate between user and assistant; a list is a turn's tool calls.
a general question keeps no mapped tool:
  {says: ["What is the SOUL schema for this tenant?"], label: knowledge, keeps: []}
a command keeps the tool that it names:
  {says: [Restart the payments service now], label: action, keeps: [restart_service]}
a question with a keyword needs that tool:
  {says: ["what is the status of order 12?"], label: action, keeps: [get_order]}
a question about the user's own data is not knowledge:
  {says: ["Where is my parcel?"], label: action, keeps: all}
a question about a numbered record is not knowledge:
  {says: ["When does ORD12 arrive?"], label: action, keeps: all}
a question about a masked record is not knowledge:
  {says: ["Why was 4111 1111 1111 1111 charged twice?"], label: action, keeps: all}
a question about what the user did is not knowledge:
  {says: ["How much did I spend last month?"], label: action, keeps: all}
a polite request is not a question:
  {says: ["Could you reboot the box?"], label: action, keeps: all}
a keyword inside another word does not match:
  {says: [Please truncate the log], label: action, keeps: all}
a plural matches:
  {says: [Run the queries], label: action, keeps: [mysql_query, bash]}
Chinese matches inside the text:
  {says: [请取消我的订单], label: action, keeps: [cancel_order]}
Spanish gets a real verdict:
  {says: [Cancela mi pedido], label: action, keeps: [cancel_order]}
a combining accent matches:
  {says: ["una gra\u0301fica"], label: action, keeps: [draw_chart]}
a missing accent does not match:
  {says: [una grafica], label: ambiguous, keeps: all}
a greeting keeps everything:
  {says: [hello], label: ambiguous, keeps: all}
an empty message keeps everything:
  {says: [""], label: ambiguous, keeps: all}
a kept tool brings its prerequisite:
  {says: [I want a refund], label: action, keeps: [issue_refund, verify_identity]}
a masked address does not sway the verdict:
  {says: ["Restart it and tell refund@example.com"], label: action, keeps: [restart_service]}
agreeing inherits the topic:
  says: [Refund order 12, "Shall I send it to the original card?", Please do it]
  label: action
  keeps: [get_order, issue_refund, verify_identity]
agreeing in another language inherits the topic:
  {says: [请取消我的订单, 您确定吗？, 是的], label: action, keeps: [cancel_order]}
an answer with a keyword of its own still inherits:
  says: [Cancel my purchase, "Which one?", Order 12]
  label: action
  keeps: [get_order, cancel_order]
a topic lasts through several questions:
  says: [Cancel my purchase, "Which one?", The blue kettle, "Why?", Too small, "Sure?", "yes"]
  label: action
  keeps: [cancel_order]
accepting an offer keeps the offered tool:
  says: [The site is slow, "Do you want me to restart it?", "Yes, go ahead"]
  label: action
  keeps: [restart_service]
a question that refers back inherits:
  says: [Look up order 12, It has shipped., "When will it arrive?"]
  label: action
  keeps: [get_order]
a follow-up keeps the tool that was just used:
  says: [Please reboot web-1, [restart_service], Done., And web-2 as well]
  label: action
  keeps: [restart_service]
a new subject drops a finished one:
  says: [Cancel my purchase, [cancel_order], It is gone., Restart the payments service now]
  label: action
  keeps: [restart_service]
a general question drops even an open subject:
  says: [Cancel my purchase, "Which one?", "What is the SOUL schema for this tenant?"]
  label: knowledge
  keeps: []
a new request that matches nothing does not inherit:
  says: [Cancel my purchase, "Done. Anything else?", Please truncate the log]
  label: action
  keeps: all
the answer to a request that was not understood keeps everything:
  says: [Please truncate the log, "Which one?", The order log]
  label: action
  keeps: all
