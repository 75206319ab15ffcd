from django.urls import path

from chat_agent.build.chat import review_views, views

app_name = "build"
urlpatterns = [
    path("", views.index, name="index"),
    path("<uuid:chat>/", views.detail, name="chat"),
    path("<uuid:chat>/news/", views.news, name="news"),
    path("<uuid:chat>/stop/", views.stop, name="stop"),
    path("<uuid:chat>/update/", review_views.bring_up_to_date, name="update"),
    path("<uuid:chat>/land/", review_views.land, name="land"),
    path("<uuid:chat>/discard/", review_views.discard, name="discard"),
    path("<uuid:chat>/changes/", review_views.whole_difference, name="changes"),
    path("<uuid:chat>/try/tools/<str:name>/", review_views.try_tool, name="try_tool"),
    path("<uuid:chat>/try/pages/<str:name>/", review_views.try_page, name="try_page"),
]
